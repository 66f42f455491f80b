// Package demo holds the experiments of the two papers, on data that they make.
package demo

import (
	"context"
	"maps"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/report"
)

// Experiment is one demonstration.
type Experiment struct {
	// Doc is one line of help.
	Doc string
	// Run should take under 30 seconds on two cores. The names of the page's figures
	// and tables become those of files, so they must differ.
	Run func(context.Context, Options) (report.Page, error)
}

// Options are what an experiment takes.
type Options struct {
	ondo.Options
	// Report is told how many steps of a stage are done. It is never nil, and may be
	// called from any goroutine.
	Report func(stage string, done, total int)
}

// Default is the experiment that is run if none is named.
const Default = "watanabe"

// experiments is filled by the file of each.
var experiments = map[string]Experiment{}

// Names lists the experiments.
func Names() []string { return slices.Sorted(maps.Keys(experiments)) }

// Find looks an experiment up by name.
func Find(name string) (Experiment, bool) {
	experiment, ok := experiments[name]
	return experiment, ok
}
