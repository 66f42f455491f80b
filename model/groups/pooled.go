package groups

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/lists"
)

// maySearch reports whether the number of a network's groups is left wholly open, with nothing else to learn, and
// neither an engine nor a free energy is asked for.
func (m *model) maySearch(task ondo.Task, settings ondo.Settings) bool {
	for name, setting := range settings {
		if name == "groups" && (!setting.Auto || setting.To > 0) || name != "groups" && setting.Auto {
			return false
		}
	}
	asked := task.Engine != "" || task.Tolerance > 0 || task.Tuning != ""
	return !asked && m.kind == Links && m.named() == 0 && settings["sizes"].Word != Biased &&
		settings.Number(ondo.Temperature, 1) == 1
}

// chooseMethod weighs each number of groups if they are few, and otherwise pools merge-split searches.
func (m *model) chooseMethod(ctx context.Context, settings ondo.Settings, o ondo.Options) (*ondo.Learnt, error) {
	first, err := m.At(settings.With("groups", ondo.Number(1)))
	if err != nil {
		return nil, err
	}
	s, weighed := first.(*system), &ondo.Learnt{Model: planned{model: m}, Settings: settings}
	start := s.manyGroups(ctx, o)
	if start == nil {
		return weighed, nil
	}
	found := start.search(ctx, o)
	if s.suitsBelief(ctx, found, o) {
		return weighed, nil
	}
	p := &pooled{system: s.resized(found[0].groups), found: found, cutShort: ctx.Err() != nil}
	return &ondo.Learnt{Model: planned{m, p}, Settings: p.settings}, nil
}

// manyGroups gives the path's solution if it gains up to leastMany groups, and on until they are too many to sample
// exactly. Otherwise it gives nil.
func (s *system) manyGroups(ctx context.Context, o ondo.Options) *solution {
	// The rival optima of real networks begin to defeat belief propagation here.
	const leastMany = 6
	for groups := leastMany; groups <= mostJumped; groups++ {
		if best, _, err := s.lookAhead(ctx, groups, o); err != nil || best < groups {
			return nil
		}
		if s.resized(groups+patience).engine() == meanfield.Belief {
			found, _ := s.resized(groups).propagate(ctx, o) // it is solved already
			return found
		}
	}
	return nil
}

// suitsBelief reports whether belief propagation can follow: the groups are a dozen at most, and either most of the
// searches agree with it on their number, or it sees groups that are too faint for them.
func (s *system) suitsBelief(ctx context.Context, found divisions, o ondo.Options) bool {
	most := int(floats.Max(found.groups()))
	if most > mostJumped {
		return false
	}
	best, _, err := s.lookAhead(ctx, most+1, o)
	agreeing := lists.Count(found, func(d division) bool { return d.groups == best })
	return err == nil && (best > most || 2*agreeing > len(found))
}

// planned is a model whose method has been chosen. pooled is nil if each number of groups is weighed.
type planned struct {
	*model
	pooled *pooled
}

// Plan implements [ondo.Planner].
func (m planned) Plan(task ondo.Task) ondo.Plan {
	plan := m.plan(task)
	if p := m.pooled; p != nil {
		plan.Engines = func(ondo.System) []ondo.Engine { return []ondo.Engine{mergeSplit{p}} }
		// The odds on the number of groups are given with their errors, which no longer run would narrow.
		plan.Tolerance = math.Inf(1)
		plan.Verdict.Stability = p.stability
	}
	return plan
}

// pooled is the system at the best search's number of groups, with what all the searches found.
type pooled struct {
	*system
	found    divisions
	cutShort bool
}

// mergeSplit is the engine, and its sampler, whose work was done in choosing the number of groups.
type mergeSplit struct{ pooled *pooled }

func (mergeSplit) Name() string                         { return "merge-split" }
func (mergeSplit) Plan() ondo.RunPlan                   { return ondo.RunPlan{} }
func (mergeSplit) Advance(context.Context, int)         {}
func (mergeSplit) Draws(ondo.System, int) [][][]float64 { return nil }

func (e mergeSplit) Suits(target ondo.System) bool {
	s, ok := target.(*system)
	return target == e.pooled || ok && s.key == e.pooled.key && s.groups == e.pooled.groups
}

func (e mergeSplit) Start(context.Context, ondo.System, ondo.Options) (ondo.Sampler, error) {
	return e, nil
}

// Posterior has no free energy, and its odds on the number of groups are those of what a search finds.
func (e mergeSplit) Posterior(target ondo.System) *ondo.Posterior {
	if !e.Suits(target) {
		return nil
	}
	p := &ondo.Posterior{
		Solution: e.pooled, Phases: groupPhases(ondo.MaxSize), Weights: e.pooled.found.weights(),
		Beta: 1, Relative: true,
	}
	for i := range e.pooled.found {
		p.Jackknife = append(p.Jackknife, slices.Delete(slices.Clone(e.pooled.found), i, i+1).weights())
	}
	if e.pooled.cutShort {
		p.Warnings = []ondo.Warning{ondo.Warn("search_cut_short", "The search for the groups was cut short.")}
	}
	return p
}

// Describe implements [ondo.Describer].
func (p *pooled) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	e := p.found.ensemble()
	sum := p.summarise(e, nil)
	sum.limitCertainty(1 - float32(p.found.dissent(e)))
	sum.groupsRange = p.found.groupsRange()
	sum.describe(result, r)
	groups, spread := p.found.groups(), p.found[len(p.found)-1].energy-p.found[0].energy
	result.Warn(ondo.Warn("rough", "The probabilities pool %d independent searches, which found %.0f to "+
		"%.0f groups and ended within %.0f nats of each other. They cannot weigh what they missed, so there is no "+
		"free energy. For a coarser division, give `groups`.", len(groups), floats.Min(groups), floats.Max(groups),
		math.Ceil(spread)).With("groups", groups).With("nats", spread))
	if floats.Max(groups) == ondo.MaxSize {
		result.Warn(ondo.Warn("size_at_limit", "There can be no more than %d groups; a larger number may be better.",
			ondo.MaxSize).With("size", ondo.MaxSize))
	}
}

// limitCertainty shares what an item has above some probability among its other groups.
func (sum *summary) limitCertainty(most float32) {
	for item, r := range modes(sum.probabilities, sum.groups) {
		if row := sum.row(item); row[r] > most {
			share := (row[r] - most) / float32(sum.groups-1)
			for s := range row {
				row[s] += share
			}
			row[r] = most
		}
	}
}

func (p *pooled) stability(ondo.System, ondo.Request) ondo.Stability {
	span := p.found.groupsRange()
	known := ondo.Stability{Statement: fmt.Sprintf("The best search found %d groups.", p.groups)}
	if span[0] == span[1] {
		known.Unexamined = "All the searches agree on that number. No transition was looked for."
	} else {
		known.Contested = fmt.Sprintf("Their number is in doubt, from %d to %d.", span[0], span[1])
	}
	return known
}
