// Package seeded serves tests that rest on chance. It checks error bars against exact answers, and gives a fixed
// seed to the property checks of the tests that import it; -rapid.seed=0 on the command line draws a new one.
package seeded

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // declares the flag
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Runs is how much a calibration test tries, usually in seeds: more if ONDO_TEST_LONG is set.
func Runs[Amount any](usual, long Amount) Amount {
	if os.Getenv("ONDO_TEST_LONG") != "" {
		return long
	}
	return usual
}
