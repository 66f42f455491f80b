package image

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/ondo-bayes/ondo"
)

// Describe implements [ondo.Describer].
func (v *survey) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	n, all := v.noise, v.sum()
	pixels := float64(len(v.labels))
	shares := floats.ScaleTo(make([]float64, len(n.levels)), 1/pixels, all.sizes[:len(n.levels)])
	result.Estimate = map[string]any{
		"width": n.Width, "height": n.Height, "levels": n.values(), "shares": shares,
		"couplings": v.prior.Couplings, "error_rate": all.wrong / pixels,
	}
	if v.prior.Bias != nil {
		result.Estimate["bias"] = v.prior.Bias
	}
	if r.Estimator == ondo.MAP || r.Estimator == ondo.Median {
		result.Estimate["differs_from_mode"] = all.overruled
	}
	if seen := float64(n.seen); v.beta == 1 && v.runs > 0 {
		spread := math.Sqrt(max(0, all.predictions[1]-all.predictions[0]*all.predictions[0]/seen))
		result.ElpdLOO = &ondo.Estimate{Value: all.predictions[0], SE: spread}
	}
	if q := float64(len(n.levels)); v.runs > 0 && q > 1 {
		// Each pair of runs enters two of the overlaps, which doubles their error.
		mean, sd := stat.MeanStdDev(all.overlaps, nil)
		result.Phase.OrderParameter = &ondo.Estimate{Value: (q*mean/pixels - 1) / (q - 1), SE: 2 * q / (q - 1) * sd / pixels / math.Sqrt(float64(v.runs))}
	}
	result.Findings = append(result.Findings, v.findings(all, r.Estimator)...)
	if correlation := v.residualCorrelation(); correlation > 0.2 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("What the levels leave unexplained is alike in neighbouring pixels (correlation %.2f), as shading, blur or JPEG compression make it. "+
			"The model takes it as independent noise, so the probabilities of error are too low.", correlation))
	}
	result.Tables = append(result.Tables, v.levelTable(shares))
	if r.Detail {
		result.Pictures = v.pictures()
		result.Figures = append(result.Figures, v.figures()...)
	}
}

func (v *survey) sum() totals {
	all := totals{overlaps: make([]float64, v.runs)}
	for _, t := range v.totals {
		all.wrong, all.overruled = all.wrong+t.wrong, all.overruled+t.overruled
		floats.Add(all.sizes[:], t.sizes[:])
		floats.Add(all.predictions[:], t.predictions[:])
		floats.Add(all.overlaps, t.overlaps)
	}
	return all
}

// values gives each level as a number if the image is grey, or else as three.
func (n *noise) values() (values []any) {
	for _, level := range n.levels {
		if n.Channels == 1 {
			values = append(values, level[0])
		} else {
			values = append(values, level)
		}
	}
	return values
}

func (v *survey) findings(all totals, estimator ondo.Estimator) []string {
	n := v.noise
	under := fmt.Sprintf("Gaussian noise of standard deviation %.3g", math.Sqrt(n.variance()))
	if n.flips {
		under = fmt.Sprintf("noise that flips %s of them", percent(n.rate))
	}
	if len(n.levels) == 1 {
		return []string{fmt.Sprintf("The %dx%d pixels show no regions: they are one level, under %s.", n.Width, n.Height, under)}
	}
	findings := []string{
		fmt.Sprintf("The %dx%d pixels have %d levels, under %s.", n.Width, n.Height, len(n.levels), under),
		fmt.Sprintf("The model expects %s of the labels to be wrong, or about %.0f.", percent(all.wrong/float64(len(v.labels))), all.wrong),
	}
	switch {
	case estimator == ondo.MAP && len(n.levels) == 2:
		findings = append(findings, fmt.Sprintf("They are the most probable whole, found exactly by minimum cut, and differ from each pixel's most probable level at %d pixels.", all.overruled))
	case estimator == ondo.MAP:
		findings = append(findings, fmt.Sprintf("They are the most probable whole that expanding one level at a time can find, and differ from each pixel's most probable level at %d pixels.", all.overruled))
	}
	return findings
}

func percent(share float64) string {
	if share < 1e-6 {
		return "under 0.0001%"
	}
	return fmt.Sprintf("%.*f%%", max(0, 1-int(math.Floor(math.Log10(100*share)))), 100*share)
}

// residualCorrelation is between neighbours of one level, and 0 for flips.
func (v *survey) residualCorrelation() float64 {
	n := v.noise
	if n.flips {
		return 0
	}
	var products, squares float64
	whiten := n.whitener()
	n.neighbours([]region{n.whole()}, func(a, b int) {
		if label := v.labels[a]; label == v.labels[b] && a%7 == 0 {
			var level colour
			for j := range n.Channels {
				level[j] = float64(n.sample(n.levels[label][j]))
			}
			x, y := whiten(colourOf(n.pixel(a)).minus(level)), whiten(colourOf(n.pixel(b)).minus(level))
			products, squares = products+floats.Dot(x[:], y[:]), squares+(x.square()+y.square())/2
		}
	})
	// The added pairs keep a tiny image from raising an alarm by chance.
	return products / (squares + 100)
}

func (v *survey) levelTable(shares []float64) ondo.Table {
	names := []string{"grey"}
	if v.noise.Channels == 3 {
		names = []string{"red", "green", "blue"}
	}
	columns := make([]ondo.Column, 1+len(names))
	columns[0].Name = "level"
	for k, level := range v.noise.levels {
		columns[0].Numbers = append(columns[0].Numbers, float64(k))
		for j, name := range names {
			columns[1+j].Name, columns[1+j].Numbers = name, append(columns[1+j].Numbers, level[j])
		}
	}
	return ondo.Table{Name: "levels", Title: "Levels", Columns: append(columns, ondo.Column{Name: "share of pixels", Numbers: shares})}
}

// figures shows what learning chose among.
func (t *taught) figures() (figures []ondo.Figure) {
	const behind = "nats behind the best"
	if len(t.trials) > 1 {
		figure := ondo.Figure{
			Name: "priors", Title: "How the prior was chosen", X: ondo.Axis{Label: "coupling between nearest neighbours"}, Y: ondo.Axis{Label: behind},
			Caption: "Each pixel is predicted from all the others; lower is better. Bars are two standard errors of the difference from the chosen prior.",
			Layers:  []ondo.Layer{{Label: pottsPrior}, {Label: widePrior, Group: 1}},
		}
		for _, tried := range t.trials {
			layer := slices.IndexFunc(figure.Layers, func(l ondo.Layer) bool { return l.Label == tried.name })
			addPoint(&figure.Layers[layer], tried.prior.Couplings[0], t.score.lead(tried.score))
		}
		figure.Layers = slices.DeleteFunc(figure.Layers, func(l ondo.Layer) bool { return l.X == nil })
		figures = append(figures, figure)
	}
	if len(t.candidates) > 1 {
		figure := ondo.Figure{
			Name: "level-count", Title: "How the number of levels was chosen", X: ondo.Axis{Label: Levels, Whole: true}, Y: ondo.Axis{Label: "1 + " + behind, Log: true},
			Caption: "Each pixel is predicted from all the others; lower is better. The fewest levels that are not clearly behind are chosen.",
			Layers:  []ondo.Layer{{Label: "Gaussian noise"}, {Label: "flip noise", Group: 1}},
		}
		best := slices.MaxFunc(t.candidates, func(a, b candidate) int { return int(a.score.lead(b.score).Value) })
		for _, c := range t.candidates {
			layer := &figure.Layers[0]
			if c.noise.flips {
				layer = &figure.Layers[1]
			}
			layer.X, layer.Y = append(layer.X, float64(len(c.noise.levels))), append(layer.Y, 1+max(0, best.score.lead(c.score).Value))
		}
		figure.Layers = slices.DeleteFunc(figure.Layers, func(l ondo.Layer) bool { return l.X == nil })
		figures = append(figures, figure)
	}
	return figures
}

func addPoint(l *ondo.Layer, x float64, y ondo.Estimate) {
	l.X, l.Y = append(l.X, x), append(l.Y, y.Value)
	l.Low, l.High = append(l.Low, y.Value-2*y.SE), append(l.High, y.Value+2*y.SE)
}
