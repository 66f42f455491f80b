package image

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/internal/lists"
	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Estimate is what was learnt of an image. The restored image is among the result's pictures.
type Estimate struct {
	Width  int `json:"width"`
	Height int `json:"height"`
	// Levels has each level's grey as a number, or its colour as three; Shares has its share of the pixels.
	Levels []any     `json:"levels"`
	Shares []float64 `json:"shares"`
	// Couplings are the prior's rewards by distance, and Bias those of the wide prior by level.
	Couplings []float64 `json:"couplings"`
	Bias      []float64 `json:"bias,omitempty"`
	// Shading, if there is any, has the least and the greatest of the gain or the offset.
	Shading []float64 `json:"shading,omitempty"`
	// ErrorRate is the expected share of wrong labels.
	ErrorRate float64 `json:"error_rate"`
	// DiffersFromMode counts, for [ondo.MAP] and [ondo.Median], the pixels not at their most probable level.
	DiffersFromMode *int `json:"differs_from_mode,omitempty"`
}

// Describe implements [ondo.Describer].
func (r *restoration) Describe(result *ondo.Result, _ [][][]float64, request ondo.Request) {
	n, pixels, q := r.noise, float64(len(r.labels)), len(r.noise.levels)
	e := &Estimate{
		Width: n.Width, Height: n.Height, Levels: n.values(), Couplings: r.prior.Couplings, Bias: r.prior.Bias,
		Shares: floats.ScaleTo(make([]float64, q), 1/pixels, r.sizes[:q]), ErrorRate: r.wrong / pixels,
		Shading: n.shading.span(n.whole()),
	}
	if r.task.Estimator == ondo.MAP || r.task.Estimator == ondo.Median {
		e.DiffersFromMode = new(r.notMode)
	}
	result.SetEstimate(e)
	if a := result.Approximation; a != nil && a.Bound {
		// The free energy is a difference of two bounds.
		result.Approximation = &ondo.Approximation{Method: "the mean field"}
	}
	runs := float64(len(r.overlaps))
	if runs > 0 && r.temperature == 1 {
		spread := math.Sqrt(max(0, r.logSquares-r.logs*r.logs/float64(n.seen)))
		result.ElpdLOO = &ondo.Estimate{Value: r.logs, SE: spread}
	}
	if runs > 0 && q > 1 {
		// Each pair of runs enters two of the overlaps, which doubles their error.
		mean, sd := stat.MeanStdDev(r.overlaps, nil)
		scale := float64(q) / float64(q-1) / pixels
		result.Phase.OrderParameter = &ondo.Estimate{
			Value: scale*mean - 1/float64(q-1), SE: 2 * scale * sd / math.Sqrt(runs),
		}
	}
	result.Findings = append(result.Findings, r.findings()...)
	// At this correlation with each of four neighbours, a region's mean has nearly twice the variance assumed.
	if correlation := r.residualCorrelation(); correlation > 0.2 {
		result.Warn(ondo.Warn("correlated_noise", "What the levels leave unexplained is alike in neighbouring pixels "+
			"(correlation %.2f), as texture, blur or JPEG compression make it. The model takes it as independent "+
			"noise, so the probabilities of error are too low.", correlation).With("correlation", correlation))
	}
	result.Tables = slices.Concat(result.Tables, []ondo.Table{n.table(e.Shares)}, r.rivalTable())
	if request.Detail {
		result.Pictures = r.pictures()
		result.Figures = slices.Concat(result.Figures, r.priorFigure(), r.levelFigure())
	}
}

// values gives each level as a number if the image is grey, or else as three.
func (n *noise) values() (values []any) {
	for _, level := range n.levels {
		if n.Channels == 1 {
			values = append(values, level[0])
		} else {
			values = append(values, [3]float64(level))
		}
	}
	return values
}

func (r *restoration) findings() []string {
	n := r.noise
	under := n.inWords()
	pixels := fmt.Sprintf("The %dx%d pixels", n.Width, n.Height)
	if len(n.levels) == 1 {
		return append([]string{pixels + " show no regions: they are one level, under " + under + "."}, n.remarks()...)
	}
	findings := slices.Insert(n.remarks(), 0, fmt.Sprintf("%s have %d levels, under %s.", pixels, len(n.levels), under))
	findings = append(findings, fmt.Sprintf("The model expects %s of the labels to be wrong, or about %.0f.",
		percent(r.wrong/float64(len(r.labels))), r.wrong))
	if r.task.Estimator != ondo.MAP {
		return findings
	}
	how := ", found exactly by minimum cut"
	if len(n.levels) > 2 {
		how = " that expanding one level at a time can find"
	}
	return append(findings, fmt.Sprintf("They are the most probable whole%s, "+
		"and differ from each pixel's most probable level at %d pixels.", how, r.notMode))
}

func (n *noise) inWords() string {
	sd := math.Sqrt(n.variance())
	switch {
	case n.flips():
		return fmt.Sprintf("noise that flips %s of them", percent(n.rate))
	case n.kind == poissonNoise && n.step != 1:
		return fmt.Sprintf("Poisson noise, with %.4g for each count", n.step)
	case n.kind == poissonNoise:
		return "Poisson noise"
	case n.kind == poissonGaussianNoise:
		return fmt.Sprintf("noise whose standard deviation grows from %.3g at the darkest value to %.3g at the "+
			"lightest", sd, sd*math.Sqrt(1+n.growth))
	}
	return fmt.Sprintf("Gaussian noise of standard deviation %.3g", sd)
}

// remarks tell of the impulses and the shading.
func (n *noise) remarks() (remarks []string) {
	if n.impulses != nil {
		remarks = append(remarks, fmt.Sprintf("Impulses have replaced %s of the pixels.", percent(n.impulses.rate())))
	}
	if span := n.shading.span(n.whole()); n.shading.word() == gainShading {
		remarks = append(remarks,
			fmt.Sprintf("Smooth shading multiplies the levels by %.2f to %.2f.", span[0], span[1]))
	} else if span != nil {
		remarks = append(remarks, fmt.Sprintf("Smooth shading adds %.3g to %.3g to the levels.", span[0], span[1]))
	}
	return remarks
}

// rivalTable lists the forms that were weighed, the chosen one first.
func (c *choice) rivalTable() []ondo.Table {
	if len(c.rivals) < 2 {
		return nil
	}
	t := ondo.NewTable("noises", "Noise and shading on a sample of pixels; a rival must lead by more than chance",
		"noise", "impulses", "shading", "nats behind")
	rivals := slices.Clone(c.rivals)
	slices.SortStableFunc(rivals[1:], func(a, b rival) int { return cmp.Compare(a.freeEnergy(), b.freeEnergy()) })
	for _, r := range rivals {
		impulses := "no"
		if r.impulses {
			impulses = "yes"
		}
		t.AddRow(r.form.noise, impulses, r.shading, math.Round(r.freeEnergy()-rivals[0].freeEnergy()))
	}
	return []ondo.Table{t}
}

func percent(share float64) string {
	if share < 1e-6 {
		return "under 0.0001%"
	}
	return fmt.Sprintf("%.*f%%", max(0, 1-int(math.Floor(math.Log10(100*share)))), 100*share)
}

// residualCorrelation is between neighbours of one level, and 0 for flips.
func (r *restoration) residualCorrelation() float64 {
	// One pixel in seven is plenty. The added pairs keep a tiny image from raising an alarm by chance.
	const thinning, addedPairs = 7, 100
	n := r.noise
	if n.flips() {
		return 0
	}
	var products, squares float64
	for top := 0; top < n.Height; top += thinning {
		rows := region{0, top, n.Width, min(2, n.Height-top)}
		labels := r.labels[top*n.Width:]
		residuals := n.whitenedResiduals(rows, labels)
		n.neighbours([]region{rows}, func(a, b int) {
			if a, b = a-top*n.Width, b-top*n.Width; labels[a] == labels[b] && a < n.Width {
				x, y := residuals[a], residuals[b]
				products, squares = products+x.dot(y), squares+(x.square()+y.square())/2
			}
		})
	}
	return products / (squares + addedPairs)
}

// whitenedResiduals are from means that the file can hold, and shrink with the chance of an impulse.
func (n *noise) whitenedResiduals(r region, labels []uint8) []colour {
	residuals := make([]colour, r.area())
	for s := range n.strips(r, func(y int) []uint8 { return labels[y*r.width:] }) {
		s.takeLabels()
		for i, mean := range s.means[:n.Channels*stripLength] {
			s.means[i] = min(max(mean, 0), n.white())
		}
		s.compare()
		s.findUnstruck()
		for x, site := range s.sites[:s.length] {
			residuals[site] = colour{}.plus(s.unstruck[x], s.whiten(s.at(&s.gaps, x)))
		}
	}
	return residuals
}

func (n *noise) table(shares []float64) ondo.Table {
	t := ondo.NewTable("levels", "Levels")
	t.AddColumn("level", numerics.Range(0.0, len(n.levels)))
	for j, name := range [][]string{1: {"grey"}, 3: {"red", "green", "blue"}}[n.Channels] {
		t.AddColumn(name, lists.Map(n.levels, func(level colour) float64 { return level[j] }))
	}
	t.AddColumn("share of pixels", shares)
	return t
}

const howWeighed = "Each pixel is predicted from all the others; lower is better. "

func isEmpty(l ondo.Layer) bool { return l.X == nil }

func (c *choice) priorFigure() []ondo.Figure {
	if len(c.priors) < 2 {
		return nil
	}
	layers := []ondo.Layer{{Label: pottsPrior}, {Label: widePrior, Group: 1}}
	for _, tried := range c.priors {
		l := &layers[0]
		if tried.priorKind() == widePrior {
			l = &layers[1]
		}
		l.AddEstimate(tried.prior.Couplings[0], c.elpd.minus(tried.elpd))
	}
	return []ondo.Figure{{
		Name: "priors", Title: "How the prior was chosen", Layers: slices.DeleteFunc(layers, isEmpty),
		X: ondo.Axis{Label: "coupling between nearest neighbours"}, Y: ondo.Axis{Label: "nats behind the best"},
		Caption: howWeighed + "Bars are two standard errors of the difference from the chosen prior.",
	}}
}

func (c *choice) levelFigure() []ondo.Figure {
	if len(c.noises) < 2 {
		return nil
	}
	var layer ondo.Layer
	best := slices.MaxFunc(c.noises, func(a, b candidate) int { return int(a.elpd.minus(b.elpd).Value) })
	for _, tried := range c.noises {
		layer.Add(float64(len(tried.noise.levels)), 1+max(0, best.elpd.minus(tried.elpd).Value))
	}
	return []ondo.Figure{{
		Name: "level-count", Title: "How the number of levels was chosen", Layers: []ondo.Layer{layer},
		X: ondo.Axis{Label: Levels, Whole: true}, Y: ondo.Axis{Label: "1 + nats behind the best", Log: true},
		Caption: howWeighed + "The fewest levels that are not clearly behind are chosen.",
	}}
}
