package trend

import (
	"context"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
)

// cauchy is the system whose level takes Cauchy steps (Kitagawa 1987).
type cauchy struct {
	*system
	scale float64

	mutex sync.Mutex
	// grid is the lattice on which the free energy settled, once that is known.
	grid    *grid
	windows []window
}

type grid struct {
	pitch  float64
	ranges [][2]float64
	log    float64
	// change is how far the last refinement moved log.
	change float64
}

const (
	// mostCells bounds a knot's cells.
	mostCells = 1024
	// refinement is the ratio of one pitch to the next.
	refinement = 1.6
	// latticeMemory bounds the messages that are kept, in bytes.
	latticeMemory = 32 << 20
	// unlikely is the density, relative to its peak, at which a marginal is cut off.
	unlikely = 1e-7
)

func newCauchy(s *system, scale float64) (*cauchy, error) {
	if ratio := scale / math.Sqrt(s.noise); !(1e-12 < ratio && ratio < 1e12) {
		return nil, ondo.Invalid("step-scale must be within a factor of 1e12 of the noise's standard deviation, %.3g", math.Sqrt(s.noise))
	}
	return &cauchy{system: s, scale: scale}, nil
}

func (c *cauchy) lattice(g *grid) *lattice {
	return newLattice(c.seen, c.noise, c.scale, g.pitch, g.ranges)
}

// tolerance is the change of free energy at which refinement stops. The error falls
// faster than any power of the pitch, so the last value is much better than that.
func (c *cauchy) tolerance() float64 { return 1e-3 * max(1, math.Sqrt(float64(c.seen.len())/100)) }

// refine finds where each level can be on a coarse lattice, and then makes the pitch
// finer until the free energy stops changing.
func (c *cauchy) refine(ctx context.Context) (*grid, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.grid != nil {
		return c.grid, nil
	}
	sd := math.Sqrt(c.noise)
	// Beyond this many standard deviations, a jump to the value and back is cheaper.
	reach := math.Sqrt(2 * (18 + 2*math.Log1p(100*sd/c.scale)))
	g := &grid{pitch: sd / math.Sqrt(slices.Max(c.seen.count)) / 2, ranges: make([][2]float64, c.seen.len())}
	for i, y := range c.seen.value {
		own := reach * sd / math.Sqrt(c.seen.count[i])
		g.ranges[i] = [2]float64{y - own, y + own}
	}
	solver := transfer.Solver{Memory: latticeMemory}
	coarse, widest := c.lattice(g), 0.0
	log, err := solver.Replay(ctx, coarse, transfer.SumProduct, coarse.backward(func(k link) {
		least := unlikely * floats.Max(k.marginal)
		first, last := 0, len(k.marginal)-1
		for k.marginal[first] < least {
			first++
		}
		for k.marginal[last] < least {
			last--
		}
		from := float64(coarse.cells[k.knot].first)
		g.ranges[k.knot] = [2]float64{(from + float64(first) - 0.5) * g.pitch, (from + float64(last) + 0.5) * g.pitch}
		widest = max(widest, float64(last-first+1)*g.pitch)
	}))
	// A level that happens to lie on the lattice can make two coarse values agree.
	flattest := sd * max(1/math.Sqrt(float64(c.values)), math.Cbrt(c.scale/sd)/4)
	for g.log, g.change = log, math.Inf(1); err == nil && (g.change > c.tolerance() || g.pitch > 2*flattest); {
		finer := &grid{pitch: g.pitch / refinement, ranges: g.ranges}
		// Only the last lattice that is too coarse is needed, to compare the next with.
		for finer.pitch/refinement > max(2*flattest, 2*widest/mostCells) {
			finer.pitch /= refinement
		}
		l := c.lattice(finer)
		if l.width > mostCells {
			break
		}
		finer.log, err = solver.LogTotal(ctx, l, transfer.SumProduct)
		finer.change = math.Abs(finer.log - g.log)
		g = finer
	}
	if err == nil {
		c.grid = g
	}
	return g, err
}

// Solve implements exact.System.
func (c *cauchy) Solve(ctx context.Context) (ondo.Weights, error) {
	g, err := c.refine(ctx)
	return ondo.Weights{{Log: g.log + c.logWithin(c.noise)}}, err
}

// best is the most probable path at the observed knots. The lattice finds its peak
// among the many, and reweighted least squares climbs to the top.
func (c *cauchy) best(ctx context.Context) ([]float64, error) {
	g, err := c.refine(ctx)
	if err != nil {
		return nil, err
	}
	l := c.lattice(g)
	states, _, err := new(transfer.Solver).Best(ctx, l)
	path := make([]float64, len(states))
	for i, state := range states {
		path[i] = float64(l.cells[i].first+state) * l.pitch
	}
	for range 200 {
		last := path
		path, _ = smoothLevel(c.seen, c.noise, func(i int) float64 {
			width, step := c.scale*l.gap(i), last[i]-last[i-1]
			return (width*width + step*step) / 2
		})
		if floats.Distance(path, last, math.Inf(1)) < 1e-6*math.Sqrt(c.noise) || ctx.Err() != nil {
			break
		}
	}
	return path, err
}

// GroundEnergy implements [ondo.Grounded].
func (c *cauchy) GroundEnergy(ctx context.Context) float64 {
	path, err := c.best(ctx)
	if err != nil {
		return math.NaN()
	}
	energy := -c.logWithin(c.noise)
	for i, x := range path {
		miss, own := c.seen.value[i]-x, c.noise/c.seen.count[i]
		if energy += (miss*miss/own + math.Log(2*math.Pi*own)) / 2; i > 0 {
			width, step := c.scale*(c.seen.time[i]-c.seen.time[i-1]), x-path[i-1]
			energy += math.Log(math.Pi * (width*width + step*step) / width)
		}
	}
	return energy
}

// Estimators implements [ondo.Estimating].
func (*cauchy) Estimators() []ondo.Estimator {
	return []ondo.Estimator{ondo.Median, ondo.Mean, ondo.Mode, ondo.MAP}
}

// Judge implements [ondo.Judge].
func (c *cauchy) Judge(r ondo.Request) *ondo.Phase {
	c.mutex.Lock()
	windows := c.windows
	c.mutex.Unlock()
	if windows == nil {
		m, err := c.marginals(r.Context, false)
		if err != nil {
			return &ondo.Phase{Verdict: ondo.Unknown}
		}
		windows = m.windows
	}
	return c.judge(windows, c.seenAt, stepScale)
}
