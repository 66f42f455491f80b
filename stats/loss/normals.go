package loss

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Normal is one component of a mixture. The weights need not sum to 1.
type Normal struct{ Weight, Mean, SD float64 }

// OfNormals summarises a mixture of normal distributions of positive spread.
func OfNormals(parts []Normal) Summary {
	var s Summary
	var total, within, between float64
	for _, p := range parts {
		total += p.Weight
		offset := p.Mean - s.Mean
		s.Mean += offset * p.Weight / total
		within, between = within+p.Weight*p.SD*p.SD, between+p.Weight*offset*(p.Mean-s.Mean)
	}
	s.SD, s.Mode, s.Median = math.Sqrt((within+between)/total), s.Mean, s.Mean
	// Components that share their centre make a symmetric peak.
	if between < 1e-4*within {
		return s
	}
	// The median is within a standard deviation of the mean.
	low, high := s.Mean-s.SD, s.Mean+s.SD
	for high-low > 1e-4*s.SD {
		excess := -total / 2
		for _, p := range parts {
			excess += p.Weight * distuv.Normal{Mu: p.Mean, Sigma: p.SD}.CDF(s.Median)
		}
		if excess < 0 {
			low = s.Median
		} else {
			high = s.Median
		}
		if next := s.Median - excess/density(parts, s.Median); math.Abs(next-s.Median) < 1e-4*s.SD {
			s.Median = next
			break
		} else if s.Median = (low + high) / 2; low < next && next < high {
			s.Median = next
		}
	}
	tallest, best := parts[0], 0.0
	for _, p := range parts {
		if p.Weight/p.SD > tallest.Weight/tallest.SD {
			tallest = p
		}
	}
	for _, start := range []float64{tallest.Mean, s.Median, s.Mean - s.SD, s.Mean + s.SD} {
		if peak, height := climb(parts, start, 1e-3*s.SD); height > best {
			s.Mode, best = peak, height
		}
	}
	return s
}

func (p Normal) density(x float64) float64 {
	z := (x - p.Mean) / p.SD
	return p.Weight * math.Exp(-z*z/2) / (p.SD * math.Sqrt2 * math.SqrtPi)
}

func density(parts []Normal, x float64) (sum float64) {
	for _, p := range parts {
		sum += p.density(x)
	}
	return sum
}

// climb goes up to a peak by mean shift.
func climb(parts []Normal, x, precision float64) (peak, height float64) {
	for range 100 {
		var pull, moment float64
		height = 0
		for _, p := range parts {
			d := p.density(x)
			height, pull, moment = height+d, pull+d/(p.SD*p.SD), moment+d/(p.SD*p.SD)*(p.Mean-x)
		}
		if !(math.Abs(moment) > precision*pull) {
			break
		}
		x += moment / pull
	}
	return x, height
}
