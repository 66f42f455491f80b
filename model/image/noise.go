package image

import (
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/field"
)

// noise is the levels' colours, and how a pixel strays from its level's.
type noise struct {
	*model
	levels []colour
	// flips is true if a pixel shows another level with probability rate. Otherwise it is
	// Gaussian, with one covariance for all levels.
	flips      bool
	rate       float64
	covariance [3]colour
	// given is true if the rate or the covariance is not to be learnt.
	given bool
}

// deepest bounds, in nats, how far one pixel can speak against a level.
const deepest = 60

// root is the lower Cholesky factor of the covariance. No direction is narrower than
// the rounding of samples allows.
func (n *noise) root() (root [3]colour) {
	for i := range n.Channels {
		for j := range i + 1 {
			rest := n.covariance[i][j]
			for k := range j {
				rest -= root[i][k] * root[j][k]
			}
			if j < i {
				root[i][j] = rest / root[j][j]
			} else {
				root[i][i] = math.Sqrt(max(rest, n.step*n.step/(2*math.Pi)))
			}
		}
	}
	return root
}

// whitener returns the map under which Gaussian noise is standard normal.
func (n *noise) whitener() func(colour) colour {
	root := n.root()
	var inverse colour
	for i := range n.Channels {
		inverse[i] = 1 / root[i][i]
	}
	return func(c colour) (z colour) {
		z[0] = c[0] * inverse[0]
		z[1] = (c[1] - root[1][0]*z[0]) * inverse[1]
		z[2] = (c[2] - root[2][0]*z[0] - root[2][1]*z[1]) * inverse[2]
		return z
	}
}

// clipped is 1 for a grey pixel that may stand for anything lighter, -1 for one that
// may for anything darker, and otherwise 0. edge is where that range starts.
func (n *noise) clipped(c colour) (side, edge float64) {
	switch {
	case n.Channels > 1:
	case c[0] == n.high:
		return 1, n.high - n.step/2
	case c[0] == n.low:
		return -1, n.low + n.step/2
	}
	return 0, 0
}

// logTail is the log probability that a standard normal number exceeds z.
func logTail(z float64) float64 {
	if z > 30 {
		return -z*z/2 - math.Log(z*math.Sqrt(2*math.Pi))
	}
	return math.Log(math.Erfc(z/math.Sqrt2) / 2)
}

// likelihood returns a function that sets the log probability of a colour at each level.
func (n *noise) likelihood() func(dst []float64, c colour) {
	if n.flips {
		kept, flipped := math.Log1p(-n.rate), math.Log(n.rate/float64(len(n.levels)-1))
		return func(dst []float64, c colour) {
			for k, level := range n.levels {
				if dst[k] = flipped; level == c {
					dst[k] = kept
				}
			}
		}
	}
	root, whiten, peak := n.root(), n.whitener(), 0.0
	for i := range n.Channels {
		peak += math.Log(n.step / root[i][i] / math.Sqrt(2*math.Pi))
	}
	var centres []colour
	for _, level := range n.levels {
		centres = append(centres, whiten(level))
	}
	return func(dst []float64, c colour) {
		side, edge := n.clipped(c)
		z := whiten(c)
		for k, centre := range centres {
			if dst[k] = peak - z.minus(centre).square()/2; side != 0 {
				dst[k] = logTail(side * (edge/root[0][0] - centre[0]))
			}
		}
	}
}

// evidence is what the pixels of a region say of their labels.
type evidence struct {
	region
	// Each site's local terms are its log-likelihoods less their greatest, its top.
	*field.Wide
	tops []float32
}

// observe reads a region. It reuses the room of e, which may be nil.
func (n *noise) observe(r region, e *evidence) *evidence {
	q := len(n.levels)
	if e == nil || e.States != q {
		e = &evidence{r, &field.Wide{Width: r.width, Height: r.height, States: q, Local: make([]float32, r.area()*q)}, make([]float32, r.area())}
	}
	likelihood, logs := n.likelihood(), make([]float64, q)
	weigh := func(dst []float32, c colour) float32 {
		likelihood(logs, c)
		top := slices.Max(logs)
		for k, log := range logs {
			dst[k] = float32(max(log-top, -deepest))
		}
		return float32(top)
	}
	var table [256][MaxLevels + 1]float32
	tabled := n.Channels == 1 && !n.Deep
	for sample := 0; tabled && sample < len(table); sample++ {
		table[sample][MaxLevels] = weigh(table[sample][:], colour{float64(sample)})
	}
	for site, i := range r.pixels(n.Data) {
		switch dst := e.Local[site*q:][:q]; {
		case n.missing(i):
		case tabled:
			row := &table[uint8(n.Samples[i])]
			for k := range dst {
				dst[k] = row[k]
			}
			e.tops[site] = row[MaxLevels]
		default:
			e.tops[site] = weigh(dst, colourOf(n.pixel(i)))
		}
	}
	return e
}

// residuals sums how pixels stray from their levels.
type residuals struct {
	counts  [MaxLevels]float64
	sums    [MaxLevels]colour
	squares [3]colour
	flipped float64
}

// measure takes a clipped pixel at its expected value beyond the edge.
func (n *noise) measure(r region, labels *field.WideChain) (m residuals) {
	sd := n.root()[0][0]
	var beyond [MaxLevels][3][2]float64 // by level and side: the mean and mean square
	for k, level := range n.levels {
		for _, c := range []colour{{n.low}, {n.high}} {
			side, edge := n.clipped(c)
			z := side * (edge - level[0]) / sd
			hazard := math.Exp(-z*z/2-logTail(z)) / math.Sqrt(2*math.Pi)
			beyond[k][int(side)+1] = [2]float64{side * sd * hazard, sd * sd * (1 + z*hazard)}
		}
	}
	for y := range r.height {
		for x, k := range labels.Row(y) {
			i := (r.top+y)*n.Width + r.left + x
			if n.missing(i) {
				continue
			}
			c := colourOf(n.pixel(i))
			d := c.minus(n.levels[k])
			m.counts[k]++
			if side, _ := n.clipped(c); n.flips {
				if d != (colour{}) {
					m.flipped++
				}
			} else if side != 0 {
				m.sums[k][0] += beyond[k][int(side)+1][0]
				m.squares[0][0] += beyond[k][int(side)+1][1]
			} else {
				m.sums[k] = m.sums[k].plus(1, d)
				for j := range n.Channels {
					m.squares[j] = m.squares[j].plus(d[j], d)
				}
			}
		}
	}
	return m
}

// improve moves the noise to what is most likely for the measured labels, and
// returns how many pixels each level has.
func (n *noise) improve(parts []residuals) []float64 {
	var all residuals
	var total float64
	for _, part := range parts {
		all.flipped += part.flipped
		for k := range n.levels {
			all.counts[k], all.sums[k] = all.counts[k]+part.counts[k], all.sums[k].plus(1, part.sums[k])
			total += part.counts[k]
		}
		for j := range all.squares {
			all.squares[j] = all.squares[j].plus(1, part.squares[j])
		}
	}
	counts := all.counts[:len(n.levels)]
	if n.flips {
		if !n.given {
			n.rate = min((all.flipped+0.5)/(total+1), 0.99*(1-1/float64(len(n.levels))))
		}
		return counts
	}
	// A level that is always clipped would drift without end.
	reach := 2 * n.root()[0][0]
	for k, count := range counts {
		if count == 0 {
			continue
		}
		n.levels[k] = n.levels[k].plus(1/count, all.sums[k])
		n.levels[k][0] = min(max(n.levels[k][0], n.low-reach), n.high+reach)
		for j := range all.squares {
			all.squares[j] = all.squares[j].plus(-all.sums[k][j]/count, all.sums[k])
		}
	}
	for j := 0; !n.given && j < n.Channels; j++ {
		n.covariance[j] = colour{}.plus(1/max(total, 1), all.squares[j])
	}
	return counts
}

func (n *noise) clone() *noise {
	copied := *n
	copied.levels = slices.Clone(n.levels)
	return &copied
}

// variance is that of Gaussian noise, averaged over the channels.
func (n *noise) variance() (mean float64) {
	for _, row := range n.root() {
		mean += row.square() / float64(n.Channels)
	}
	return mean
}
