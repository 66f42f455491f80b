package structural

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo/internal/lists"
)

// Ending is a column's posterior after some rows: all that forecasts and new rows need.
type Ending struct {
	// Time is the last row's, in steps.
	Time      float64     `json:"time"`
	Rows      int         `json:"rows"`
	Particles []*Particle `json:"particles"`
}

// Particle is a model with its filter.
type Particle struct {
	Model
	Weight float64 `json:"weight"`
	// Rate is that of shifts in a step, of which Sloped is the share that change the slope. Outliers is the share
	// of rows that are.
	Rate     float64 `json:"rate"`
	Sloped   float64 `json:"sloped"`
	Outliers float64 `json:"outliers"`
	// LevelJumps and SlopeJumps are the mean squares that a forecast expects of a shift.
	LevelJumps float64 `json:"level_jumps"`
	SlopeJumps float64 `json:"slope_jumps"`
	// Widening, unless 0, multiplies the variance of a forecast under heavy tails.
	Widening float64 `json:"widening,omitempty"`

	filter *filter
	// shifted is the new row, from 1, of its latest shift, or 0.
	shifted int
}

func (p *Posterior) newParticle(d draw, weight float64) *Particle {
	// Shifts to come are like those that were seen, and like one more that would only just have been.
	const justSeen = 2
	s, run := p.search, newPass(&d.Model, d.setting)
	var squares []float64
	s.filter(run, &d.Form, s.len(), func(_ int, predictions []prediction) {
		for i := range predictions {
			if now := &predictions[i]; now.precision > 0 && d.Form.Tails > 0 {
				squares = append(squares, now.square)
			}
		}
	})
	particle, next := &Particle{Model: d.Model, Weight: weight, filter: run.filter}, run.filter.clone()
	if squares != nil {
		particle.Widening = particle.seenWidening(squares)
	}
	next.predict(1)
	_, variance := next.expect(particle.wavesAt(s.times[s.len()-1] + 1))
	shifts := lists.Count(d.own.changes[Shifts], func(c change) bool { return c.effects[d.own.index] != effect{} })
	count := float64(1 + shifts)
	if particle.LevelJumps = justSeen * justSeen * variance / count; shifts > 0 {
		jumps := p.partsOf(d.own, d.fit).jumps
		for _, row := range slices.Sorted(maps.Keys(jumps)) {
			j := jumps[row]
			particle.LevelJumps += j.level * j.level / count
			particle.SlopeJumps += j.slope * j.slope / count
		}
	}
	particle.Rate = (float64(shifts) + 1/(1+rarity[Shifts])) / s.span()
	if s.Rate > 0 {
		particle.Rate = s.Rate * float64(s.places) / s.span()
	}
	if !s.Flat {
		particle.Sloped = math.Exp(logSlope)
	}
	if !d.IsBinary() {
		particle.Outliers = outlierShare(len(d.fit.outliers), s.len())
	}
	return particle
}

// allowShifts widens a filter for so many shifts, of which any slope began some steps ago.
func (p *Particle) allowShifts(f *filter, count, ago float64) {
	t := &p.Coding.Transform
	f.jump(count*(1-p.Sloped)*levelVariance(t), count*p.Sloped*slopeVariance(t, p.Span, 1), ago)
}

// plainParticle has no methods of its own.
type plainParticle Particle

// storedParticle is the form in a file.
type storedParticle struct {
	*plainParticle
	Mean       []float64 `json:"mean"`
	Covariance []float64 `json:"covariance"`
	Scale      float64   `json:"scale"`
	Volatility float64   `json:"volatility"`
}

// MarshalJSON implements [json.Marshaler].
func (p *Particle) MarshalJSON() ([]byte, error) {
	f := p.filter
	return json.Marshal(storedParticle{(*plainParticle)(p), f.mean, f.covariance.dense(), f.scale, f.volatility})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Particle) UnmarshalJSON(text []byte) error {
	stored := storedParticle{plainParticle: (*plainParticle)(p)}
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	damaged := errors.New("a filter does not match its model")
	isOdd := func(s Season) bool {
		return s.Harmonics < 0 || s.Harmonics > allHarmonics || s.Harmonics > 0 && s.Period <= 0
	}
	if p.Form.Lags < 0 || p.Form.Lags > mostLags || slices.ContainsFunc(p.Form.Seasons[:], isOdd) ||
		p.Coding.Support == nil || p.Coding.Variable == nil || cmp.Or(p.Coding.Step, -1) < 0 {
		return damaged
	}
	f := p.newFilter()
	if len(stored.Mean) != len(f.mean) || !f.covariance.setDense(stored.Covariance) {
		return damaged
	}
	copy(f.mean, stored.Mean)
	p.filter, f.scale, f.volatility = f, stored.Scale, stored.Volatility
	return nil
}

// wavesAt gives a particle's basis at a time.
func (p *Particle) wavesAt(time float64) []float64 {
	b := p.Form.basis(p.Whole)
	return b.over(nil, []float64{time})
}
