package mixture

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/jump"
	"github.com/ondo-bayes/ondo/fit"
	"github.com/ondo-bayes/ondo/internal/numerics"
	seeds "github.com/ondo-bayes/ondo/internal/seeded"
	"github.com/ondo-bayes/ondo/internal/simd"
)

// fixedPrior takes the search for a default scale out of a test.
func fixedPrior(k int) ondo.Settings {
	return ondo.Settings{
		components: ondo.Number(float64(k)), priorScale: ondo.Number(0.5), meanPrecision: ondo.Number(0.01),
	}
}

// upperBound is minus the log of the data's joint density with any of some partitions into all the
// components, which the free energy cannot exceed. It needs alpha 1.
func upperBound(data ondo.Matrix, hyper ondo.Settings, partitions [][]float64) float64 {
	n, k := len(data.Columns[0]), hyper.Number(components, 0)
	terms := map[string]float64{}
	for _, labels := range partitions {
		clusters := make([][]int, int(k))
		for row, label := range labels[:n] {
			clusters[int(label)] = append(clusters[int(label)], row)
		}
		slices.SortFunc(clusters, slices.Compare)
		key := fmt.Sprint(clusters)
		if _, seen := terms[key]; seen {
			continue
		}
		terms[key] = numerics.LogGamma(k+1) + numerics.LogGamma(k) - numerics.LogGamma(k+float64(n))
		for _, rows := range clusters {
			terms[key] += clusterEvidence(data, hyper, rows) + numerics.LogGamma(1+float64(len(rows)))
		}
	}
	var logs []float64
	for _, term := range terms {
		logs = append(logs, term)
	}
	return -floats.LogSumExp(logs)
}

// hiddenClusters has three clusters, one of them small, that differ in two of twelve columns. The other
// columns share a wide factor, along which distances would divide the rows.
func hiddenClusters() (data ondo.Matrix, labels []float64) {
	rng := rand.New(rand.NewPCG(5, 5))
	labels = slices.Concat(
		slices.Repeat([]float64{0}, 110),
		slices.Repeat([]float64{1}, 70),
		slices.Repeat([]float64{2}, 20),
	)
	factor := mapped(labels, func(int, float64) float64 { return rng.NormFloat64() })
	for j := range 12 {
		data.Names = append(data.Names, fmt.Sprint("x", j))
		data.Columns = append(data.Columns, mapped(labels, func(i int, label float64) float64 {
			if j < 2 && int(label) == j+1 {
				return 3*factor[i] + 0.4*rng.NormFloat64() + 6
			}
			return 3*factor[i] + 0.4*rng.NormFloat64()
		}))
	}
	return data, labels
}

func TestClustersHiddenInManyColumnsAreFound(t *testing.T) {
	data, labels := hiddenClusters()
	for seed := range uint64(3) {
		got := must(fit.Weigh(t.Context(), must(New(data)), seeded(seed, fixedPrior(2)))).Result(t.Context())
		two := mapped(labels, func(_ int, label float64) float64 { return math.Mod(label, 2) })
		bound := upperBound(data, got.Hyper, [][]float64{two})
		if f := got.FreeEnergy; !got.Trusted || f.Value > bound+3*f.SE {
			t.Errorf("seed %d: free energy %v, above the bound %v, or warnings %v", seed, f, bound, got.Warnings)
		}
	}
}

// lonely is a mixture whose searches are over, and of which only the first found anything.
type lonely struct{ *system }

func (l lonely) Proposals(ctx context.Context, o ondo.Options) (jump.Proposals, error) {
	a := must(l.system.Proposals(ctx, o)).(*proposals)
	a.searches = mostSearchesEver
	for _, phase := range a.phases {
		for _, r := range phase.found {
			r.finders = searchNumber(1)
		}
	}
	return a, nil
}

func (l lonely) Against(ondo.System) *jump.Reweighting { return l.system.Against(l.system) }

func TestModesThatOneSearchFoundAreNotTrusted(t *testing.T) {
	data, _ := hiddenClusters()
	s := must(fixedOf(data).at(fixedPrior(2)))
	for system, confirmed := range map[ondo.System]bool{s: true, lonely{s}: false} {
		sampler := must(jump.Engine{}.Start(t.Context(), system, ondo.Options{}))
		sampler.Advance(t.Context(), 100)
		p := sampler.Posterior(system)
		doubted := slices.ContainsFunc(p.Warnings, func(w ondo.Warning) bool { return w.Code == "unconfirmed_optimum" })
		if se := p.FreeEnergy().SE; doubted == confirmed || confirmed != (se < 0.1) {
			t.Errorf("confirmed %v: standard error %v, doubts %v", confirmed, se, p.Warnings)
		}
	}
}

func TestAnInterruptAtAnyMomentGivesNoTrustedResult(t *testing.T) {
	data, _ := hiddenClusters()
	for polls := 1; polls < 20000; polls += 1 + polls {
		ctx := seeds.Countdown(t.Context(), polls)
		o := seeded(1, fixedPrior(3))
		o.Threads, o.Sweeps = 1, 48
		if got, err := fit.Run(ctx, must(New(data)), o); err == nil && ctx.Err() != nil && got.Trusted {
			t.Errorf("after %d polls: %+v", polls, got)
		}
		if ctx.Err() == nil {
			break // a later interrupt would come after the end too
		}
	}
}

// classicTables are those that R's packages hold, by the expression that gives each.
var classicTables = map[string]string{
	"banknote": "mclust::banknote", "thyroid": "mclust::thyroid", "wdbc": "mclust::wdbc[3:12]",
	"crabs": "MASS::crabs[4:8]", "biopsy": "na.omit(MASS::biopsy)", "glass": "MASS::fgl", "pima": "MASS::Pima.tr",
	"boston": "MASS::Boston[c(1, 3, 5:8, 11:14)]", "swiss": "swiss", "quakes": "quakes",
}

// realTables are the examples and, in the long suite if R is there, the classic ones.
func realTables(t *testing.T) map[string]ondo.Matrix {
	tables := map[string]ondo.Matrix{
		"faithful": readExample(t, "faithful.csv"),
		"galaxies": readExample(t, "galaxies.csv"),
	}
	for name, expression := range seeds.Runs(nil, classicTables) {
		path := filepath.Join(t.TempDir(), name+".csv")
		script := "write.csv(Filter(is.numeric, " + expression + "), commandArgs(TRUE), row.names = FALSE)"
		if output, err := exec.CommandContext(t.Context(), "Rscript", "-e", script, path).CombinedOutput(); err != nil {
			t.Logf("%s is left out: %v %s", name, err, output)
			continue
		}
		tables[name] = readTable(path)
	}
	return tables
}

// visited lists the partitions of a chain from the best that many searches find.
func visited(ctx context.Context, s *system, searches int) (partitions [][]float64) {
	k, best := s.components(), partition{bound: math.Inf(-1)}
	e := s.newLocalSearch(k, simd.NewRand(rand.NewPCG(7, 7)))
	e.found = make([][]partition, k)
	for range searches {
		for range mostStarts {
			start := e.fresh(k)
			if bound := e.try(ctx, start, leastBeta+(1-leastBeta)*e.rng.Float64()); bound > best.bound {
				best = partition{start, bound}
			}
		}
	}
	for range 25 * searches {
		e.sweep(best.allocation, sweepPlan{alphas: s.alpha, beta: 1})
		partitions = append(partitions, slices.Clone(best.labels))
	}
	return partitions
}

// trustedEnergies fits a table at several seeds, and checks the trusted free energies against a bound.
func trustedEnergies(t *testing.T, name string, model *fixedModel, k, runs int) (energies []ondo.Estimate) {
	s, used := must(model.at(fixedPrior(k))), ondo.Matrix{Names: model.names, Columns: model.columns}
	bound := upperBound(used, s.Settings(), visited(t.Context(), s, seeds.Runs(1, 20)))
	for seed := range uint64(runs) {
		o := seeded(seed, fixedPrior(k))
		o.Tolerance = seeds.Runs(0.1, 0)
		got := must(fit.Weigh(t.Context(), model, o)).Result(t.Context())
		if !got.Trusted {
			t.Logf("%s, %d components, seed %d: %v", name, k, seed, got.Warnings)
			continue
		}
		if f := *got.FreeEnergy; f.Value > bound+farOut*f.SE {
			t.Errorf("%s, %d components, seed %d: free energy %v, above the bound %v", name, k, seed, f, bound)
		}
		energies = append(energies, *got.FreeEnergy)
	}
	t.Logf("%s, %d components: bound %.3f, free energies %.3f", name, k, bound, energies)
	return energies
}

// No exact answer is known for a real table. But seeds must agree, and none may exceed a proven bound.
func TestCalibrationOnRealTables(t *testing.T) {
	var coverage seeds.Coverage
	fits, trusted := 0, 0
	for name, data := range realTables(t) {
		for _, k := range seeds.Runs([]int{2, 3}, []int{2, 3, 4}) {
			runs := seeds.Runs(16, 6)
			energies := trustedEnergies(t, name, fixedOf(data), k, runs)
			fits, trusted = fits+runs, trusted+len(energies)
			// Differences within disjoint pairs are independent.
			for pair := range slices.Chunk(energies[:len(energies)/2*2], 2) {
				coverage.Add(
					ondo.Estimate{Value: pair[0].Value - pair[1].Value, SE: math.Hypot(pair[0].SE, pair[1].SE)},
					0,
				)
			}
		}
	}
	coverage.Check(t, "differences between seeds")
	t.Logf("%d of %d fits are trusted", trusted, fits)
	if trusted < fits*9/10 {
		t.Error("that is under nine in ten")
	}
}

// A phase that no run has visited must move with the others when the prior does.
func TestReweightingDoesNotFavourUnvisitedPhases(t *testing.T) {
	model := fixedOf(simulated("1:0,0/1:40,0", Unit, 3000, 1))
	s := must(model.at(fixedPrior(12)))
	sampler := must(jump.Engine{}.Start(t.Context(), s, ondo.Options{}))
	sampler.Advance(t.Context(), 12)
	before := sampler.Posterior(s).Weights
	after := sampler.Posterior(must(model.at(fixedPrior(12).With(priorScale, ondo.Number(1))))).Weights
	last := len(before) - 1
	if moved, spare := after[1].Log-before[1].Log, after[last].Log-before[last].Log; moved > -100 || spare > moved/2 {
		t.Errorf("two clusters moved by %v nats, and twelve by %v", moved, spare)
	}
}
