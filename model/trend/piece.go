package trend

import (
	"cmp"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/simd"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// piece is one possible segment, with its posterior probability.
type piece struct {
	from, to    int
	sloped      bool
	probability float64
}

// line is the posterior of a segment's level at a time, and of its slope. They are
// independent.
type line struct{ time, level, slope, levelVar, slopeVar float64 }

func (l line) at(time float64) (mean, variance float64) {
	dt := time - l.time
	return l.level + l.slope*dt, l.levelVar + l.slopeVar*dt*dt
}

// regress is least squares over some knots, with weights of count/noise.
func (p *partitions) regress(from, to int) simd.Line {
	// Sums about the middle knot lose little to rounding.
	time, value := p.time[(from+to)/2], p.value[(from+to)/2]
	var w, t, y, tt, ty, yy float64
	for i := from; i < to; i++ {
		count, dt, dy := p.count[i], p.time[i]-time, p.value[i]-value
		w, t, y = w+count, t+count*dt, y+count*dy
		tt, ty, yy = tt+count*dt*dt, ty+count*dt*dy, yy+count*dy*dy
	}
	return simd.Line{
		Weight: w / p.noise, Time: time + t/w, Value: value + y/w,
		TT: (tt - t*t/w) / p.noise, TY: (ty - t*y/w) / p.noise, YY: (yy - y*y/w) / p.noise,
	}
}

func (p *partitions) posterior(r simd.Line, sloped bool) line {
	kept := 1 - 1/(1+p.variance*r.Weight)
	l := line{time: r.Time, level: kept * r.Value, levelVar: kept / r.Weight}
	if sloped && r.TT > 0 {
		l.slope, l.slopeVar = kept*r.TY/r.TT, kept/r.TT
	}
	return l
}

func (p *partitions) line(c piece) line { return p.posterior(p.regress(c.from, c.to), c.sloped) }

// weigh gives a segment's log weight as flat and as sloped, as the recursion has them.
func (p *partitions) weigh(r simd.Line) (flat, sloped float64) {
	left := 1 / (1 + p.variance*r.Weight)
	flat = (math.Log(left) - r.YY - r.Value*r.Value*r.Weight*left) / 2
	if sloped = flat + math.Log(p.sloped); r.TT > 0 {
		sloped += (math.Log(left) + (1-left)*r.TY*r.TY/r.TT) / 2
	}
	return flat + math.Log1p(-p.sloped), sloped
}

// likelier is the line over some knots, flat or sloped as is more probable.
func (p *partitions) likelier(from, to int) line {
	r := p.regress(from, to)
	flat, sloped := p.weigh(r)
	return p.posterior(r, sloped > flat)
}

// pool thins a stream of pieces. Those of at least a quantum of probability are kept
// as they are, and the rest stand for each other by systematic resampling.
type pool struct {
	quantum, owed float64
	pieces        []piece
}

func newPool(size int) *pool { return &pool{quantum: 1 / float64(size), owed: 0.5 / float64(size)} }

func (p *pool) add(c piece) {
	if c.probability < p.quantum {
		if p.owed += c.probability; p.owed < p.quantum {
			return
		}
		p.owed, c.probability = p.owed-p.quantum, p.quantum
	}
	p.pieces = append(p.pieces, c)
}

// cover says which of the knots that are shown a piece stands for: a knot with no
// value goes with the segment before it.
type cover struct {
	shown knots
	index func(int) int
	seen  int
}

func (c cover) of(p piece) (from, to int) {
	if from, to = 0, c.shown.len(); p.from > 0 {
		from = c.index(p.from)
	}
	if p.to < c.seen {
		to = c.index(p.to)
	}
	return from, to
}

// path joins the lines of a partition.
func (p *partitions) path(c cover, pieces []piece) []float64 {
	path := make([]float64, c.shown.len())
	for _, piece := range pieces {
		l := p.line(piece)
		for i, to := c.of(piece); i < to; i++ {
			path[i], _ = l.at(c.shown.time[i])
		}
	}
	return path
}

// moments gives the mean and standard deviation of the path over weighted pieces.
func (p *partitions) moments(c cover, pieces []piece) (mean, sd []float64) {
	mean, sd = make([]float64, c.shown.len()), make([]float64, c.shown.len())
	total := make([]float64, c.shown.len())
	for _, piece := range pieces {
		l, weight := p.line(piece), piece.probability
		for i, to := c.of(piece); i < to; i++ {
			x, variance := l.at(c.shown.time[i])
			total[i] += weight
			offset := x - mean[i]
			mean[i] += offset * weight / total[i]
			sd[i] += weight * (variance + offset*(x-mean[i]))
		}
	}
	for i := range sd {
		sd[i] = math.Sqrt(max(0, sd[i]) / total[i])
	}
	return mean, sd
}

// shapes gives the mode and median of the path over weighted pieces.
func (p *partitions) shapes(c cover, pieces []piece) (mode, median []float64) {
	type open struct {
		line
		to     int
		weight float64
	}
	mode, median = make([]float64, c.shown.len()), make([]float64, c.shown.len())
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.from, b.from) })
	var active []open
	var normals []loss.Normal
	for i, time := range c.shown.time {
		for ; len(pieces) > 0; pieces = pieces[1:] {
			from, to := c.of(pieces[0])
			if from > i {
				break
			}
			active = append(active, open{p.line(pieces[0]), to, pieces[0].probability})
		}
		active, normals = slices.DeleteFunc(active, func(o open) bool { return o.to <= i }), normals[:0]
		for _, o := range active {
			x, variance := o.at(time)
			normals = append(normals, loss.Normal{Weight: o.weight, Mean: x, SD: math.Sqrt(variance)})
		}
		s := loss.OfNormals(normals)
		mode[i], median[i] = s.Mode, s.Median
	}
	return mode, median
}
