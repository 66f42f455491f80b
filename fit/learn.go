package fit

import (
	"context"

	"github.com/ondo-bayes/ondo"
)

// learn has a model settle its own hyperparameters, and puts what it learnt in its place.
func (f *Fit) learn(ctx context.Context, learner ondo.Learner) error {
	o := &f.options
	o.report(Progress{Stage: "learning hyperparameters"})
	syllabus := ondo.Syllabus{Options: o.Options, Settings: o.Settings, Tuning: o.Tune, Estimator: o.Estimate, Tolerance: o.Tolerance}
	if o.Engine != nil {
		syllabus.Engine = o.Engine.Name()
	}
	timed, cancel := f.deadline.limit(ctx, 0)
	defer cancel()
	taught, err := learner.Learn(timed, syllabus)
	if err != nil {
		return err
	}
	f.model, f.notes, o.Settings, o.Tune = taught.Model, taught.Warnings, taught.Settings, ""
	if len(taught.Tuned.Learnt) > 0 {
		o.learnt = &lesson{Tuned: taught.Tuned, lost: taught.Tuned.Degenerate}
		if f.deadline.passed() {
			f.noteTuningCutShort()
		}
	}
	return nil
}
