package ondo

import "context"

// Learner is a [Model] that learns its hyperparameters, sizes included, together and
// by a method of its own, because it cannot be solved afresh at each of their values.
type Learner interface {
	Learn(context.Context, Syllabus) (*Lesson, error)
}

// Syllabus is what a user asked of a fit. Whatever was left out is zero.
type Syllabus struct {
	Options
	Settings  Settings
	Tuning    Tuning
	Estimator Estimator
	Engine    string
	// Tolerance, if positive, asks for a free energy however costly.
	Tolerance float64
}

// Lesson is what a [Learner] found.
type Lesson struct {
	// Model is to be fitted in the learner's place, at Settings. They fix every
	// hyperparameter that it uses.
	Model    Model
	Settings Settings
	// Tuned lists nothing as learnt if everything was given.
	Tuned Tuned
	// Warnings say what was odd about the search.
	Warnings []string
}
