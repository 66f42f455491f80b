package spins

import (
	"fmt"

	"github.com/ondo-bayes/ondo"
)

// mostJudged is the most spins whose verdict is worth the dozen more runs that it takes.
const mostJudged = 1 << 14

// Judge implements [ondo.Judge].
func (s *system) Judge(ondo.Request) *ondo.Phase {
	if s.Len() <= mostJudged {
		return nil
	}
	return &ondo.Phase{Verdict: ondo.Unknown, Summary: "So many spins are not searched for transitions unless you ask: scan the temperature."}
}

// Sharpness implements [ondo.Elusive]. Even independent bonds have a peak, but their
// specific heat grows no faster than 1/T^2.
func (*system) Sharpness() float64 { return 4 }

// Qualify implements [ondo.Elusive].
func (s *system) Qualify(p *ondo.Phase) {
	const none = "The specific heat has no sharp peak within a factor of two in temperature."
	switch {
	case p.Verdict == ondo.NearTransition:
		between := p.Transitions[0].Interval
		p.Summary = fmt.Sprintf("The specific heat has a sharp peak between temperatures %.3g and %.3g (now %.3g).", between[0], between[1], 1/s.beta)
	case p.Verdict == ondo.Stable && s.Frustrated():
		p.Verdict = ondo.Unknown
		p.Summary = none + " But the couplings are frustrated, and a spin glass freezes without one: scan the temperature and watch the overlap."
	case p.Verdict == ondo.Stable:
		p.Summary = none
	default:
		p.Summary = "This run could not measure the specific heat at half and at twice the temperature; a scan will."
	}
}
