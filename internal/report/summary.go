package report

import (
	"fmt"
	"io"

	"github.com/ondo-bayes/ondo"
)

// Summary writes a result for a person at a terminal.
func Summary(w io.Writer, r *ondo.Result) error {
	_, err := fmt.Fprintln(w, r.Model, r.Hyper, r.FreeEnergy, r.Warnings)
	return err
}
