package structural

import (
	"context"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// Series is columns of values at shared times.
type Series struct {
	// Times are in steps. They never fall, and may repeat. Whole is true if they are whole steps apart.
	Times []float64
	Whole bool
	// Columns hold NaN where a value is missing, and each must vary.
	Names   []string
	Columns [][]float64
	// Calendar lists the periods, in steps, that the dates suggest.
	Calendar []float64
}

// Options say what is given, and not learnt.
type Options struct {
	// Noise, unless 0, is the variance of the noise, which then has no transform.
	Noise float64
	// Rate, unless 0, is the probability of a change at each time.
	Rate float64
	// Flat allows no slope.
	Flat bool
	// Periods, unless nil, are those of the seasons.
	Periods []float64
	// Segment cuts values into the best straight or flat segments in white noise of some variance, which
	// start searches. NaN is missing.
	Segment func(ctx context.Context, times, values []float64, noise float64, flat bool) []Cut
	Threads int
}

// MostPeriods bounds [Options.Periods].
const MostPeriods = mostSeasons

// search holds what all the fits to some rows share. Its work is counted in rough nanoseconds and not by the
// clock, so that the result is the same on every machine.
type search struct {
	ctx context.Context
	Options
	times    []float64
	whole    bool
	calendar []float64
	columns  []*column
	// canChange marks the first row of each later time that has a value, and places counts those.
	canChange []bool
	places    int
	// power tempers the evidence of columns that repeat each other.
	power        float64
	spent, limit float64

	scenarios []*scenario
	// ended has the hyperparameters of the latest fit of each form.
	ended map[formOf]Hypers
	// waves keeps the bases that are small enough, and spare holds a block of one that is not.
	waves       map[basis][]float64
	spare       []float64
	predictions [][]prediction
	features    []float64
}

func newSearch(ctx context.Context, series Series, columns []*column, o Options) *search {
	s := &search{
		ctx: ctx, Options: o, times: series.Times, whole: series.Whole, calendar: series.Calendar, columns: columns,
		power: 1, waves: map[basis][]float64{}, canChange: make([]bool, len(series.Times)),
		ended: map[formOf]Hypers{},
	}
	first, seen := 0, math.NaN()
	for row, time := range s.times {
		if time > s.times[first] {
			first = row
		}
		if !slices.ContainsFunc(columns, func(c *column) bool { return !math.IsNaN(c.values[row]) }) {
			continue
		}
		if time > seen {
			s.canChange[first] = true
		}
		seen = time
	}
	s.places = lists.Count(s.canChange, func(can bool) bool { return can })
	return s
}

func (s *search) len() int { return len(s.times) }

func (s *search) span() float64 { return max(1, s.times[s.len()-1]-s.times[0]) }

func (s *search) gap(row int) float64 { return s.times[row] - s.times[max(0, row-1)] }

func (s *search) stopped() bool { return s.spent > s.limit || s.ctx.Err() != nil }

// cost is that of filtering one row.
func cost(s shape) float64 {
	return float64(25 + 8*s.moving + min(s.width, 1)*60 + s.size()*s.width/10)
}

// wavesOf gives the basis of any block of rows, until it is next called.
func (s *search) wavesOf(f *Form) func(from, to int) []float64 {
	// These bound the cache to some tens of megabytes.
	const mostNumbers, mostKept = 1 << 21, 4
	b := f.basis(s.whole)
	size := b.size()
	if size*s.len() > mostNumbers {
		return func(from, to int) []float64 {
			s.spare = b.over(s.spare, s.times[from:to])
			return s.spare
		}
	}
	all, isKept := s.waves[b]
	if !isKept {
		if len(s.waves) == mostKept {
			clear(s.waves)
		}
		all = b.over(nil, s.times)
		s.waves[b] = all
	}
	return func(from, to int) []float64 { return all[from*size : to*size] }
}

// filter moves a pass on to a row. visit, unless nil, gets the predictions of each block.
func (s *search) filter(p *pass, f *Form, to int, visit func(first int, predictions []prediction)) {
	s.spent += float64(to-p.row) * cost(p.shape)
	for waves := s.wavesOf(f); p.row < to; {
		first, end := p.row, min(to, p.row+blockRows)
		var predictions []prediction
		if visit != nil {
			predictions = s.buffers(1)[0][:end-first]
		}
		p.advance(end, waves(first, end), predictions, nil)
		if visit != nil {
			visit(first, predictions)
		}
	}
}

// smooth runs a smoother over the rows from a pass's next up to one.
func (s *search) smooth(back *smoother, p *pass, f *Form, to int, visit func()) {
	const passes = 4
	s.spent += passes * float64(to-p.row) * cost(p.shape)
	back.run(p, to, s.wavesOf(f), visit)
}

// buffers gives room for a block of predictions from each of some passes.
func (s *search) buffers(count int) [][]prediction {
	for len(s.predictions) < count {
		s.predictions = append(s.predictions, make([]prediction, min(blockRows, s.len())))
	}
	return s.predictions
}
