package field

import (
	"os"
	"os/exec"
	"testing"

	"github.com/ondo-bayes/ondo/internal/simd"
)

func TestNarrowerPaths(t *testing.T) {
	for path := range simd.Active() {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=VectorSweeps|RareFlips|HugeBeta")
		cmd.Env = append(os.Environ(), "ONDO_SIMD="+path.String())
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v: %v\n%s", path, err, output)
		}
	}
}
