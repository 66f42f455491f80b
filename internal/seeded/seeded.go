// Package seeded gives a fixed seed to the property checks of the tests that import it.
// -rapid.seed=0 on the command line draws a new one.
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

// Runs is how many seeds a calibration test tries: more if ONDO_TEST_LONG is set.
func Runs(usual, long int) int {
	if os.Getenv("ONDO_TEST_LONG") != "" {
		return long
	}
	return usual
}
