package groups

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// learner is belief propagation whose weights are the slopes of the log posterior at the
// expected tally. Its free energy is that log posterior with Bethe's entropy, so it pays
// for each rate between groups as the exact one does.
type learner struct {
	*system
	variant  variant
	messages *messages
	tally    *tally
	// won, extra and exposure hold [likelihood.slopes], times beta.
	won, extra, exposure []float64
	// logShares is the prior's slope, and crowd the cost of a unit of mass in each group.
	logShares, crowd []float64
	// scales is the sum over pairs of the log of what their matrices were divided by, and
	// raised holds how far each entry was raised to the least weight.
	scales    float64
	raised    []float64
	shortfall float64

	// rival is the free energy of one group fewer. The further behind it, the less precise
	// this one has to be.
	rival         float64
	rounds        int
	energy, moved float64
}

const (
	roundSweeps = 4
	trialRounds = 2
	mostRounds  = 100
	// dampedRounds is when messages that have not settled start to be damped.
	dampedRounds = 10
)

func (s *system) newLearner(v variant, labels []uint8, rival float64, threads int) *learner {
	k := s.groups
	l := &learner{
		system: s, variant: v, messages: newMessages(s.network, k, labels, threads), tally: newTally(k).count(s.network, labels), rival: rival,
		won: make([]float64, k*k), extra: make([]float64, k*k), exposure: make([]float64, k*k), logShares: make([]float64, k), crowd: make([]float64, k),
	}
	l.tally.smooth, l.raised = true, make([]float64, len(l.messages.matrices))
	l.learn()
	clear(l.tally.sizes)
	clear(l.tally.degrees)
	for item := range s.items {
		for r, belief := range l.messages.beliefs[item*l.messages.Width:][:k] {
			l.tally.place(r, s.degree(item), belief)
		}
	}
	l.renew()
	return l
}

// learn sets the weights from the tally.
func (l *learner) learn() {
	k, m := l.groups, l.messages
	for at := range l.won {
		won, extra, exposure := l.lik.slopes(l.variant, l.tally, at/k, at%k)
		l.won[at], l.extra[at], l.exposure[at] = l.beta*won, l.beta*extra, l.beta*exposure*l.variant.smoothRate
	}
	for r, size := range l.tally.sizes {
		l.logShares[r] = l.prior.slope(r, size)
	}
	l.renew()
	logs, least := make([]float64, k*k), -1.0
	l.scales = 0
	for i, o := range l.outcomes {
		for at := range logs {
			logs[at] = o.won*l.won[at] + o.lost*l.won[at%k*k+at/k] + 2*o.extra*l.extra[at]
		}
		peak := floats.Max(logs)
		l.scales += peak * l.ends[i] / 2
		for at, log := range logs {
			kept, place := max(leastLogWeight, log-peak), (i*k+at%k)*m.Width+at/k
			m.matrices[place], l.raised[place], least = math.Exp(kept), kept-(log-peak), min(least, kept)
		}
	}
	m.run = int(2 * leastLogWeight / least)
}

// renew sets the mean field of all the pairs that have no link.
func (l *learner) renew() {
	if l.lik.links {
		masses, _ := l.variant.masses(l.tally)
		for r := range l.crowd {
			l.crowd[r] = floats.Dot(l.exposure[r*l.groups:][:l.groups], masses)
		}
	}
}

func (l *learner) ownTerms() ownTerms {
	local, shares, crowd := l.local(), l.logShares, l.crowd
	return func(logs []float64, item int) {
		mass := 1.0
		if l.variant.corrected {
			mass = l.degree(item)
		}
		for r := range logs {
			logs[r] = shares[r] - mass*crowd[r]
		}
		if local != nil {
			floats.AddScaled(logs, l.beta, local[item*len(logs):][:len(logs)])
		}
	}
}

// sweep passes the messages once, and learns from them.
func (l *learner) sweep() {
	k, m := l.groups, l.messages
	l.moved = m.sweep(l.ownTerms(), l.tally, l.renew)
	clear(l.tally.won)
	clear(l.tally.extra)
	l.shortfall = 0
	for i, o := range l.outcomes {
		for at := range l.won {
			place := (i*k+at%k)*m.Width + at/k
			pairs := m.lanes[0].sums[place] * m.matrices[place]
			l.tally.won[at] += pairs * o.won
			l.tally.extra[at] += pairs * o.extra
			l.shortfall += pairs * l.raised[place] / 2
		}
	}
	l.learn()
}

// measure replaces the weights' tangent to the log posterior by the log posterior itself.
func (l *learner) measure() float64 {
	t := l.tally
	masses, _ := l.variant.masses(t)
	tangent := floats.Dot(l.won, t.won) + floats.Dot(l.extra, t.extra) + floats.Dot(l.logShares, t.sizes) - floats.Dot(l.crowd, masses)
	logPosterior := l.beta*l.lik.under(l.variant, t) + l.prior.log(t.sizes)
	return tangent - logPosterior - l.messages.logPartition(l.ownTerms()) - l.scales + l.shortfall - l.logCopies()
}

// logCopies counts the renamings of the fixed point. Empty groups are all alike.
func (l *learner) logCopies() float64 {
	empty := 0
	for _, size := range l.tally.sizes[min(l.groups, l.named()):] {
		if size < 0.5 {
			empty++
		}
	}
	return l.prior.logRenamings(l.tally.sizes, l.named()) - numerics.LogGamma(1+float64(empty))
}

// Step implements [meanfield.State]. It is a round of sweeps, and its size is measured in
// the change of free energy that can be ignored.
func (l *learner) Step() float64 {
	if l.rounds++; l.rounds > dampedRounds {
		l.messages.damping = 0.3
	}
	for range roundSweeps {
		l.sweep()
	}
	before := l.energy
	l.energy = l.measure()
	size := math.Abs(l.energy-before) / l.toleranceAt(l.energy, l.rival)
	if l.rounds <= trialRounds {
		// A start that has collapsed must not settle, and so outrank the others, in its trial.
		return max(size, 2)
	}
	if size < 0.25 {
		return 0
	}
	return size
}

// toleranceAt grows with the data, as a free energy's scatter does.
func (n *network) toleranceAt(energy, rival float64) float64 {
	return 0.05*math.Sqrt(max(1, float64(len(n.other))/2000)) + max(0, energy-rival)/3
}

func (l *learner) FreeEnergy() float64 { return l.energy }

func (l *learner) Solution() meanfield.Solution {
	m := l.messages
	found := &solution{
		system: l.system, variant: l.variant, energy: l.energy, moved: l.moved, rounds: l.rounds,
		tally: newTally(l.groups).addRenamed(l.tally, numerics.Range(0, l.groups), 1), beliefs: make([]float32, 0, l.items*l.groups),
	}
	found.tally.smooth = true
	for row := range slices.Chunk(m.beliefs, m.Width) {
		for _, belief := range row[:l.groups] {
			found.beliefs = append(found.beliefs, float32(belief))
		}
	}
	return found
}
