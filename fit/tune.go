package fit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/prose"
	"github.com/ondo-bayes/ondo/stats/search"
)

// lesson is what tuning found.
type lesson struct {
	ondo.Tuned
	// lost is true if the values stand only where a search gave up.
	lost    bool
	figures []ondo.Figure
}

// tune returns the settings with those that are Auto, sizes apart, learnt. It
// first refuses what the model cannot do, before any work is spent.
func (f *Fit) tune(ctx context.Context) (ondo.Settings, error) {
	method := cmp.Or(f.options.Tune, ondo.Evidence)
	if !slices.Contains(ondo.Tunings(), method) {
		return nil, ondo.Invalid("there is no tuning %q: give %s", method, prose.List(ondo.Tunings(), "or"))
	}
	settings, learnt := f.withoutAuto()
	if learnt == nil && f.options.Estimate == "" && method == ondo.Evidence {
		return settings, nil
	}
	smallest := settings
	if f.size != "" {
		smallest = settings.With(f.size, ondo.Number(float64(max(1, settings[f.size].From))))
	}
	system, err := f.model.At(smallest)
	if err != nil {
		return nil, err
	}
	if err := f.checkEstimator(system); err != nil {
		return nil, err
	}
	unused := func(h ondo.Hyper) bool { return len(system.Settings()[h.Name].Numbers) == 0 }
	for _, hyper := range learnt {
		if unused(hyper) && f.options.Settings[hyper.Name].Auto {
			return nil, ondo.Invalid("%s cannot be learnt: the model does not use it with these settings", hyper.Flag())
		}
	}
	if learnt = slices.DeleteFunc(learnt, unused); len(learnt) == 0 {
		if method != ondo.Evidence {
			f.notes = append(f.notes, fmt.Sprintf("No hyperparameter is auto, so --tune %s changes nothing; sizes are always chosen by free energy.", method))
		}
		return settings, nil
	}
	f.options.report(Progress{Stage: "learning hyperparameters"})
	f.options.learnt = &lesson{Tuned: ondo.Tuned{Method: method}}
	for _, hyper := range learnt {
		f.options.learnt.Learnt = append(f.options.learnt.Learnt, hyper.Name)
	}
	plan, err := f.plan(ctx, settings, system, learnt)
	switch {
	case err != nil:
		return nil, err
	case plan == nil:
		return f.learnByReweighting(ctx, settings, system.Settings(), learnt)
	}
	values, err := f.search(ctx, plan)
	maps.Copy(settings, values)
	return settings, err
}

// withoutAuto splits off the hyperparameters that are to be learnt.
func (f *Fit) withoutAuto() (ondo.Settings, []ondo.Hyper) {
	settings := ondo.Settings{}
	maps.Copy(settings, f.options.Settings)
	var learnt []ondo.Hyper
	for _, hyper := range f.model.Hypers() {
		if setting, given := settings[hyper.Name]; hyper.Kind != ondo.Size && (setting.Auto || !given && hyper.Learnt) {
			learnt = append(learnt, hyper)
			delete(settings, hyper.Name)
		}
	}
	return settings, learnt
}

// search carries out a plan, and notes what is odd about where it ends.
func (f *Fit) search(ctx context.Context, plan *ondo.Search) (ondo.Settings, error) {
	f.options.learnt.Method = cmp.Or(plan.Method, f.options.learnt.Method)
	if len(plan.Spans) == 0 {
		return plan.Settings(ctx, nil)
	}
	l := f.options.learnt
	timed, cancel := f.deadline.limit(ctx, 0)
	defer cancel()
	found := search.Minimise(timed, plan, f.options.Threads)
	best := found.Best
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case timed.Err() != nil:
		f.noteTuningCutShort()
	case math.IsInf(best.Cost, 1):
		return nil, ondo.Invalid("%s cannot be learnt by %s from these data with these settings", flagWords(strings.Join(l.Learnt, " and ")), l.Method)
	case l.Method == ondo.Joint && (found.Falling || best.Ends != nil):
		l.Degenerate = true
		best = f.degenerate(found)
	default:
		for _, end := range best.Ends {
			f.noteEnd(plan.Spans[end].Name, best.Point[end])
		}
	}
	if f.options.Detail {
		l.figures = profiles(plan.Spans, found, best, l.Method)
	}
	values, err := plan.Settings(ctx, best.Point)
	for _, name := range l.Learnt {
		if hyper, _ := ondo.Find(f.model.Hypers(), name); hyper.Zero && values.Number(name, 1) == 0 {
			l.Boundary = append(l.Boundary, name)
		}
	}
	return values, err
}

func (f *Fit) noteTuningCutShort() {
	f.options.learnt.lost = true
	f.notes = append(f.notes,
		"The time limit ended the search for hyperparameters. Try a longer --max-time, or fix some of them.")
}

// degenerate picks what to report when the joint density has no maximum.
func (f *Fit) degenerate(found search.Result) search.Optimum {
	const cause = "Joint maximisation degenerates: the joint density keeps growing as a hyperparameter goes to an end of its range"
	if found.Inner != nil {
		f.notes = append(f.notes, cause+". The values shown are only a local maximum. Use --tune evidence.")
		return *found.Inner
	}
	f.options.learnt.lost = true
	f.notes = append(f.notes, cause+", and has no local maximum. The values shown are where the search stopped. Use --tune evidence.")
	return found.Best
}

func (f *Fit) noteEnd(name string, value float64) {
	l := f.options.learnt
	l.Boundary = append(l.Boundary, name)
	f.notes = append(f.notes, fmt.Sprintf("The %s still falls where the search for %s ends, at %.4g.", criterion[l.Method], flagWords(name), value))
}

// criterion names what each tuning makes least.
var criterion = map[ondo.Tuning]string{ondo.Evidence: "free energy", ondo.LOO: "leave-one-out loss", ondo.Joint: "least joint energy"}

// profiles draws the criterion along each span.
func profiles(spans []ondo.Span, found search.Result, best search.Optimum, method ondo.Tuning) []ondo.Figure {
	var figures []ondo.Figure
	shown, caption := 100.0, "Lower is better. Values within 2 nats of the best are about as good. Those over 100 nats behind are not drawn."
	if method == ondo.Joint {
		shown, caption = math.Inf(1), "Lower is better. A curve that keeps falling towards an end has no minimum."
	}
	for i, span := range spans {
		line := ondo.Layer{Mark: ondo.Line}
		for _, p := range found.Profiles[i] {
			if excess := p.Cost - best.Cost; math.Abs(excess) < shown && span.Low <= p.Point[i] && p.Point[i] <= span.High {
				line.X, line.Y = append(line.X, p.Point[i]), append(line.Y, excess)
			}
		}
		if len(line.X) < 3 {
			continue
		}
		chosen := ondo.Layer{Mark: ondo.Markers, Label: "chosen", Group: 1, X: []float64{min(max(best.Point[i], span.Low), span.High)}, Y: []float64{0}}
		figures = append(figures, ondo.Figure{
			Name: fmt.Sprintf("tuning-%d", i+1), Title: "How " + flagWords(span.Name) + " was learnt",
			Caption: caption,
			X:       ondo.Axis{Label: flagWords(span.Name), Log: !span.Linear}, Y: ondo.Axis{Label: criterion[method] + ", nats above the chosen"},
			Layers: []ondo.Layer{line, chosen},
		})
	}
	return figures
}

func (f *Fit) addTuning(result *ondo.Result) {
	l := f.options.learnt
	if l == nil {
		return
	}
	result.Tuning, result.Trusted = new(l.Tuned), result.Trusted && !l.lost
	result.Figures = append(result.Figures, l.figures...)
	if energy := result.FreeEnergy; energy != nil && l.Method == ondo.Evidence {
		result.ABIC = &ondo.Estimate{Value: 2*energy.Value + 2*float64(len(l.Learnt)), SE: 2 * energy.SE}
	}
}

func flagWords(name string) string { return ondo.Hyper{Name: name}.Flag() }
