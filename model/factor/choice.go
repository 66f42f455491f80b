package factor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/meanfield"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/stats/search"
)

// choice is the centring and the noise of least free energy. A noise for each column is equal noise
// once the columns have been divided by its spread, so every solver serves it as it is.
type choice struct {
	centring, noise string
	data            *gaussianData
	// rivals are the optima that the search reached, under either noise.
	rivals []*optimum
}

// optimum is what the choice needs of a solution. All but the noise is in the units that make that 1.
type optimum struct {
	energy float64
	// logNoise has the log of each column's standard deviation, in the units of the centred data.
	logNoise []float64
	// Each component has a direction among the columns, and a signal: its squared singular value without noise.
	directions [][]float64
	signals    []float64
	// unexplained is each column's product with its residuals, and leverage the share of it that the fit follows.
	unexplained, leverage []float64
	equal, noiseless      bool
}

func (m *Model) hasChoice(settings ondo.Settings) bool {
	open := settings[centreName].Word == weighed || cmp.Or(settings[noiseName].Word, equalNoise) != equalNoise
	return open && m.family(settings) == Gaussian
}

// chooser weighs the rivals with the prior scales learnt, up to any rank that was given.
type chooser struct {
	*Model
	ctx      context.Context
	options  ondo.Options
	noise    string
	settings ondo.Settings
}

// choose is [ondo.TuningPlan.Learn].
func (m *Model) choose(ctx context.Context, task ondo.Task) (*ondo.Learnt, error) {
	given := task.Settings
	if m.repeats > 1 || given.Number(ondo.Temperature, 1) != 1 || len(given[noiseVar].Numbers) > 0 {
		return nil, ondo.Invalid("the centring and the columns' noise can be learnt only for one matrix, " +
			"with no `temperature` or `noise_var`")
	}
	c := &chooser{Model: m, ctx: ctx, options: task.Options, noise: cmp.Or(given[noiseName].Word, equalNoise)}
	c.settings = ondo.Settings{familyName: ondo.Word(string(Gaussian)), noiseVar: ondo.Auto(), priorScale: ondo.Auto()}
	if most := int(given.Number(rankName, float64(given[rankName].To))); most > 0 {
		c.settings[rankName] = ondo.Range(1, most)
	}
	weigh := c.weighNoise
	if cmp.Or(given[centreName].Word, weighed) == weighed {
		weigh = c.weighMeans
	}
	chosen, err := weigh(given[centreName].Word)
	if err != nil {
		return nil, err
	}
	return &ondo.Learnt{Model: m.with(chosen), Settings: given}, nil
}

func (m *Model) with(c *choice) *Model {
	other := *m
	other.chosen = c
	return &other
}

// weighNoise chooses between equal noise and a noise for each column. The first rival is the winner.
func (c *chooser) weighNoise(centring string) (*choice, error) {
	data, err := c.gaussianData(centring)
	if err != nil {
		return nil, err
	}
	equal, err := c.solve(data, make([]float64, c.Columns), nil)
	if err != nil {
		return nil, err
	}
	equal.equal = true
	chosen := &choice{centring: centring, noise: equalNoise, data: data, rivals: []*optimum{equal}}
	if c.noise == equalNoise {
		return chosen, nil
	}
	switch s := c.newNoiseSearch(data); {
	case c.noise == columnNoise:
		chosen.rivals = s.run(equal)
	case !equal.noiseless && s.isPromising(equal):
		chosen.rivals = append(chosen.rivals, s.run(equal)...)
	}
	if err := c.ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(chosen.rivals, func(a, b *optimum) int { return cmp.Compare(a.energy, b.energy) })
	if best := chosen.rivals[0]; !best.equal {
		logSpread := slices.Clone(best.logNoise)
		floats.AddConst(-floats.Sum(logSpread)/float64(c.Columns), logSpread)
		chosen.noise, chosen.data = columnNoise, c.whitened(data, logSpread)
		chosen.data.added += newNoisePrior(logSpread, data.freedoms()).cost
	}
	return chosen, nil
}

// whitened divides each column further, by the exponential of its entry.
func (m *Model) whitened(data *gaussianData, logSpread []float64) *gaussianData {
	spread := lists.Make(m.Columns, func(j int) float64 { return data.spreadOf(j) * math.Exp(logSpread[j]) })
	return m.newGaussianData(data.centre, spread)
}

// solve fits data that have been divided by the exponentials of logSpread, learning one noise for them all. With
// gaps it starts from another optimum, unless that is nil.
func (c *chooser) solve(data *gaussianData, logSpread []float64, from *optimum) (*optimum, error) {
	t, err := c.with(&choice{data: data}).newTuner(c.settings, c.options)
	if err != nil {
		return nil, err
	}
	if c.gaps == nil {
		t.noise = search.Minimise(c.ctx, t.closedForm(), 1).Best.Point[0]
		t.scales = slices.Repeat([]float64{learnt}, t.rank)
		return t.newAnalytic(c.options.Threads).optimum(logSpread), c.ctx.Err()
	}
	m := &masked{t.system, true, true}
	problem := m.problem()
	problem.Precision = 1e-3 + 1e-6*c.observed
	if from != nil {
		problem.Start = func(_ int, o ondo.Options) meanfield.State { return m.near(from, logSpread, o.Threads) }
		problem.Restart = nil
	}
	solved, _, err := meanfield.Variational.Confirm(c.ctx, meanfield.Pose(t.system, problem), c.options)
	if err != nil {
		return nil, explainNoise(c.ctx, err)
	}
	return solved.(*gaussianSolution).optimum(logSpread), nil
}

func newOptimum(energy, noise float64, logSpread []float64, columns [][]float64) *optimum {
	o := &optimum{energy: energy, logNoise: slices.Clone(logSpread), leverage: make([]float64, len(columns))}
	floats.AddConst(math.Log(noise)/2, o.logNoise)
	o.unexplained = lists.Map(columns, func(z []float64) float64 { return floats.Dot(z, z) / noise })
	return o
}

// add takes in a component, with the share of its singular value that shrinkage leaves.
func (o *optimum) add(direction []float64, signal, share float64) {
	o.directions, o.signals = append(o.directions, direction), append(o.signals, signal)
	for j, v := range direction {
		o.leverage[j] += share * v * v
	}
}

// optimum is that of a complete matrix, at the system's noise and scales.
func (a *analytic) optimum(logSpread []float64) *optimum {
	g := a.solution()
	o := newOptimum(g.energy, a.noise, logSpread, a.gaussian.Dense)
	o.noiseless = g.noiseless
	for h, v := range a.spectrum.loadings(g.kept, a.threads) {
		signal := g.signal(h) / a.noise
		o.add(v, signal, g.values[h]/math.Sqrt(g.squares[h]))
		for j := range v {
			o.unexplained[j] -= signal * v[j] * v[j]
		}
	}
	return o
}

// optimum is that of a matrix with gaps, which hold zeros and so add nothing to a product.
func (g *gaussianSolution) optimum(logSpread []float64) *optimum {
	columns, noise := g.of.gaussian.Dense, g.learntNoise
	o := newOptimum(g.energy, noise, logSpread, columns)
	o.noiseless = g.noiseless
	for h, d := range g.directions() {
		signal := g.signalAt(h, noise)
		o.add(d[byColumn], signal/noise, g.values[h]*g.values[h]/signal)
		for j, z := range columns {
			o.unexplained[j] -= g.values[h] * d[byColumn][j] * floats.Dot(d[byRow], z) / noise
		}
	}
	return o
}

// near starts from the loadings of an optimum, carried over to columns with another spread.
func (m *masked) near(o *optimum, logSpread []float64, threads int) *maskedFit {
	rows, columns := float64(m.model.Rows), float64(m.model.Columns)
	var loadings [][]float64
	var scales []float64
	for h, direction := range o.directions {
		scale := math.Sqrt(o.signals[h] / rows / columns)
		loading := lists.Make(len(direction), func(j int) float64 {
			return direction[j] * math.Sqrt(columns*scale) * math.Exp(o.logNoise[j]-logSpread[j])
		})
		loadings, scales = append(loadings, loading), append(scales, scale)
	}
	return m.start(loadings, 1, scales, threads)
}

// closeRival is the gap, in nats, within which a rival is less than 20 times less probable.
const closeRival = 3

// contested names a close rival with another rank, if there is one.
func (c *choice) contested(rank int) string {
	if c == nil {
		return ""
	}
	for _, o := range c.rivals {
		if gap := o.energy - c.rivals[0].energy; len(o.signals) != rank && gap < closeRival {
			noise := "a noise for each column"
			if o.equal {
				noise = "equal noise"
			}
			return fmt.Sprintf("A fit of %s, with %s, is only %.1f nats behind.",
				componentWords(len(o.signals)), noise, gap)
		}
	}
	return ""
}
