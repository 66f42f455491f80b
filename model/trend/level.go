package trend

import "math"

// innovations sum up a Kalman filter's errors of prediction.
type innovations struct {
	// squares is the sum of the squared errors over their variances.
	squares float64
	// The product of the variances is exp(logs) times product, which saves a
	// logarithm at each step.
	logs, product float64
}

func (s *innovations) add(miss, variance, precision float64) {
	s.squares += miss * miss * precision
	if s.product *= variance; s.product > 1e100 || s.product < 1e-100 {
		s.logs, s.product = s.logs+math.Log(s.product), 1
	}
}

func (s *innovations) logVariances() float64 { return s.logs + math.Log(s.product) }

// settled is the relative change of a variance at which a filter's gain is constant.
const settled = 1e-15

// filterLevel runs the filter of order 1 from the first value, which is the exact
// diffuse start. The knots are all observed.
func filterLevel(k knots, plain bool, noise, step float64) innovations {
	s := innovations{product: 1}
	level, variance := k.value[0], noise/k.count[0]
	for i := 1; i < k.len(); i++ {
		before, ahead, own := variance, variance+step, noise
		if !plain {
			ahead, own = variance+step*(k.time[i]-k.time[i-1]), noise/k.count[i]
		}
		precision, miss := 1/(ahead+own), k.value[i]-level
		s.add(miss, ahead+own, precision)
		level, variance = level+ahead*precision*miss, ahead*own*precision
		if plain && math.Abs(variance-before) <= settled*variance {
			s.squares += precision * steadyLevel(k.value[i:], k.value[i]-level, own*precision)
			s.logs += float64(k.len()-1-i) * math.Log(ahead+own)
			break
		}
	}
	return s
}

// steadyLevel sums the squared errors after the first value, whose own residual is
// given. Each error is the change in value plus keep times the error before. Two
// are taken at a time, which halves the chain of dependent products.
func steadyLevel(values []float64, residual, keep float64) (squares float64) {
	twice, others := keep*keep, 0.0
	for ; len(values) >= 3; values = values[2:] {
		first, second := values[1]-values[0], values[2]-values[1]
		a, b := first+residual, second+keep*first+keep*residual
		residual = keep*(second+keep*first) + twice*residual
		squares, others = squares+a*a, others+b*b
	}
	if len(values) == 2 {
		miss := values[1] - values[0] + residual
		squares += miss * miss
	}
	return squares + others
}

// smoothLevel gives the posterior mean and variance at each knot. step(i) is the
// variance of the way from knot i-1 to knot i.
func smoothLevel(k knots, noise float64, step func(i int) float64) (mean, variance []float64) {
	mean, variance = make([]float64, k.len()), make([]float64, k.len())
	first := 0
	for k.count[first] == 0 {
		first++
	}
	mean[first], variance[first] = k.value[first], noise/k.count[first]
	for i := first + 1; i < k.len(); i++ {
		if mean[i], variance[i] = mean[i-1], variance[i-1]+step(i); k.count[i] > 0 {
			own := noise / k.count[i]
			gain := variance[i] / (variance[i] + own)
			mean[i], variance[i] = mean[i]+gain*(k.value[i]-mean[i]), gain*own
		}
	}
	for i := k.len() - 2; i >= 0; i-- {
		move, gain := step(i+1), 1.0
		if i >= first {
			gain = variance[i] / (variance[i] + move)
		}
		mean[i], variance[i] = mean[i]+gain*(mean[i+1]-mean[i]), gain*(move+gain*variance[i+1])
	}
	return mean, variance
}
