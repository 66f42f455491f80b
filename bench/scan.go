package main

import (
	"fmt"
	"math"

	"github.com/ondo-bayes/ondo/scan"
)

func init() { jobs["scan"] = job{run: phaseDiagram} }

// phaseDiagram compares with the note's Gibbs sampler, run for a million sweeps in each
// cell. Its time is measured along alpha = 1 and counted once for each alpha.
func phaseDiagram(b *bench) []row {
	file := b.csv("twopeak.csv", twoPeaks(1000))
	var result scan.Result
	ours := b.ondo(&result, "scan", "mixture", file, watanabe, "--keep-order",
		"--over", "n=10,20,30,50,100,150,200,250,300,400,1000", "--over", "alpha=0.25,0.5,1,2,3,4,8,16")
	var theirs, worstSE, worstGap float64
	for _, cell := range result.Cells {
		if worstSE = max(worstSE, cell.Phase.Errors["1"]); cell.At["alpha"] == 1 {
			peer := b.peer("note_gibbs.c", file, cell.N, 1, 1_000_000)
			theirs += peer["cpu"] * float64(len(result.Axes[1].Values))
			worstGap = max(worstGap, math.Abs(peer["one_occupied"]-cell.Phase.Probabilities["1"]))
		}
	}
	return []row{{
		what: "Phase diagram, 88 cells", peer: "the note's sampler", unit: "s", ours: ours.cpu, theirs: theirs, target: 20, wrong: worstSE > 0.02,
		note: fmt.Sprintf("probabilities within ±%.3f; the peer's differ by up to %.3f", worstSE, worstGap),
	}}
}
