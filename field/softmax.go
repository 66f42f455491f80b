package field

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// softmax turns log weights into probabilities. A site has few states, so a plain loop is
// faster here than numerics.Softmax.
func softmax(logs []float64) {
	peak, total := floats.Max(logs), 0.0
	for i, x := range logs {
		logs[i] = math.Exp(x - peak)
		total += logs[i]
	}
	for i := range logs {
		logs[i] /= total
	}
}
