package phase

import (
	"cmp"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
)

// Direction is an axis through a fit, to be searched for transitions.
type Direction struct {
	Axis
	// Here is the fit's own value.
	Here float64
	// Cheap gives nearby posteriors at little cost, where it can. Costly, which may
	// be nil, is asked for those that the verdict cannot do without.
	Cheap, Costly Probe
	// Extrapolated is true if the probes forecast, and do not measure.
	Extrapolated bool
}

// Survey is what was found along one direction.
type Survey struct {
	Direction
	Curve Curve
	// Nearest is nil if there is no transition.
	Nearest *ondo.Transition
	// Complete is false if some point within a factor of two was out of reach, or
	// left the lead in doubt.
	Complete bool
}

// nearness is "about a factor of two", and farthest how far cheap probes go.
const (
	nearness = 1.05
	farthest = 3
)

// Survey looks along the direction from the fit's own posterior.
func (d Direction) Survey(here *ondo.Posterior) Survey {
	s := Survey{Direction: d, Curve: Curve{Axis: d.Axis, Points: []Point{{d.Here, here}}}, Complete: true}
	either := func(value float64) *ondo.Posterior {
		p := d.Cheap(value)
		if p == nil && d.Costly != nil {
			p = d.Costly(value)
		}
		return p
	}
	// A peak is judged by its flanks, so it needs more points than a takeover.
	needed := []float64{1}
	if s.Curve.Probe = either; here.Phases == nil {
		needed = []float64{0.5, 1, 1.5, 2}
	}
	for _, distance := range needed {
		for _, side := range []float64{-1, 1} {
			if _, ok := s.Curve.At(d.Moved(d.Here, side*distance)); !ok && distance <= 1 {
				s.Complete = false
			}
		}
	}
	if here.Phases != nil {
		// A takeover is placed only between clear leads, so finding none says nothing of a tie.
		for _, p := range s.Curve.Points {
			s.Complete = s.Complete && clearlyLeads(p) && Leader(p.Weights) == Leader(here.Weights)
		}
		s.Curve.Probe = d.Cheap
		s.extend()
	}
	for _, t := range s.Curve.Transitions() {
		if t.Extrapolated = d.Extrapolated; s.Nearest == nil || s.distance(t) < s.distance(*s.Nearest) {
			s.Nearest = &t
		}
	}
	return s
}

// extend goes further on both sides until the leading phase changes on one.
func (s *Survey) extend() {
	open := map[float64]bool{-1: true, 1: true}
	for distance := 2.0; distance <= farthest; distance++ {
		first := Leader(s.Curve.Points[0].Weights)
		if slices.ContainsFunc(s.Curve.Points, func(p Point) bool { return Leader(p.Weights) != first }) {
			return
		}
		for _, side := range []float64{-1, 1} {
			if open[side] {
				_, open[side] = s.Curve.At(s.Moved(s.Here, side*distance))
			}
		}
	}
}

func (s *Survey) distance(t ondo.Transition) float64 {
	return math.Abs(s.Position(t.At[s.Name]) - s.Position(s.Here))
}

// Judge describes a posterior and gives the verdict of the surveys around it.
func Judge(here *ondo.Posterior, surveys []Survey) *ondo.Phase {
	phase := Describe(here)
	found := slices.DeleteFunc(slices.Clone(surveys), func(s Survey) bool { return s.Nearest == nil })
	slices.SortStableFunc(found, func(a, b Survey) int { return cmp.Compare(a.distance(*a.Nearest), b.distance(*b.Nearest)) })
	for _, s := range found {
		phase.Transitions = append(phase.Transitions, *s.Nearest)
	}
	switch {
	case len(found) > 0 && found[0].distance(*found[0].Nearest) <= nearness:
		phase.Verdict = ondo.NearTransition
	case len(here.Phases) != 1 && (len(surveys) == 0 || slices.ContainsFunc(surveys, func(s Survey) bool { return !s.Complete })):
		phase.Verdict = ondo.Unknown
	default:
		phase.Verdict = ondo.Stable
	}
	phase.Summary = summarise(here, phase.Verdict, surveys, found)
	return phase
}

// Figure shows, along every direction, the probability of the phase that leads
// now, or else the specific heat.
func Figure(here *ondo.Posterior, surveys []Survey) ondo.Figure {
	figure := ondo.Figure{
		Name: "stability", Title: "Would the answer change?",
		X: ondo.Axis{Label: "factor by which one setting is changed", Log: true}, Y: ondo.Axis{Label: "specific heat"},
		Caption: "A sharp peak marks a transition.",
	}
	measure := SpecificHeat
	if leader := Leader(here.Weights); here.Phases != nil {
		figure.Y = ondo.Axis{Label: "probability of " + here.Phases[leader].Words, Max: 1}
		figure.Caption = "Each line changes one thing and holds the rest. The line for the amount of data is a forecast."
		measure = func(p *ondo.Posterior) ondo.Estimate {
			return p.Estimate(func(w ondo.Weights) float64 { return probability(w, leader) })
		}
	}
	for i, s := range surveys {
		line := ondo.Layer{Mark: ondo.Line, Label: s.words(), Group: i}
		for _, p := range s.Curve.Points {
			y := measure(p.Posterior)
			line.X, line.Y = append(line.X, math.Exp2(s.Position(p.Value)-s.Position(s.Here))), append(line.Y, y.Value)
			line.Low, line.High = append(line.Low, y.Value-2*y.SE), append(line.High, y.Value+2*y.SE)
		}
		figure.Layers = append(figure.Layers, line)
	}
	return figure
}
