package code

import (
	"fmt"
	"math"
	"slices"

	"github.com/ondo-bayes/ondo"
	"github.com/ondo-bayes/ondo/engine/transfer"
	"github.com/ondo-bayes/ondo/stats/loss"
)

// Estimators implements [ondo.Estimating].
func (*system) Estimators() []ondo.Estimator { return []ondo.Estimator{ondo.Mode, ondo.MAP} }

// Judge implements [ondo.Judge].
func (*system) Judge(ondo.Request) *ondo.Phase {
	return &ondo.Phase{Verdict: ondo.Stable, Summary: "A code of finite memory has no transition: its errors grow smoothly with the noise."}
}

// decode gives, by frame, each bit's probability of being 1.
func (s *system) decode(r ondo.Request, temperature float64) [][]float64 {
	ones := make([][]float64, len(s.frames))
	s.eachFrame(r.Context, r.Threads, func(d *Decoder, i int) {
		// The frames are known to fit, and the caller looks at the context.
		ones[i], _ = d.Decode(r.Context, s.frames[i], s.channel.gain(), temperature)
	})
	return ones
}

func rounded(probabilities [][]float64) []float64 {
	bits := slices.Concat(probabilities...)
	for i, p := range bits {
		bits[i] = math.Floor(p + 0.5)
	}
	return bits
}

// Describe implements [ondo.Describer]. The chances of error are those at temperature
// 1, whatever the temperature of decoding.
func (s *system) Describe(result *ondo.Result, _ [][][]float64, r ondo.Request) {
	posterior := s.decode(r, 1)
	tempered := posterior
	if s.temperature != 1 {
		tempered = s.decode(r, s.temperature)
	}
	estimates := map[ondo.Estimator][]float64{ondo.Mode: rounded(tempered), ondo.MAP: rounded(s.decode(r, 0))}
	if r.Context.Err() != nil {
		return
	}
	bits, risks := estimates[r.Estimator], slices.Concat(posterior...)
	text, errors, doubtful := make([]byte, len(bits)), 0.0, 0
	for i, bit := range bits {
		text[i], risks[i] = '0'+byte(bit), math.Abs(bit-risks[i])
		if errors += risks[i]; risks[i] > doubt {
			doubtful++
		}
	}
	var messages []string
	for _, frame := range posterior {
		messages, text = append(messages, string(text[:len(frame)])), text[len(frame):]
	}
	rate := errors / float64(len(bits))
	result.Estimate = map[string]any{"messages": messages, "expected_errors": errors, "bit_error_rate": rate}
	result.Findings = append(result.Findings, opening(messages[0]),
		fmt.Sprintf("Of %d decoded bits, %.3g are expected to be wrong, a rate of %.2g; %d have a chance of error above %g%%.",
			len(bits), errors, rate, doubtful, 100*doubt))
	if !s.channel.flips {
		ebN0 := 10 * math.Log10(float64(len(s.code.Polynomials))*s.channel.amplitude*s.channel.gain()/2)
		result.Estimate["eb_n0_db"] = ebN0
		result.Findings = append(result.Findings, fmt.Sprintf("The channel's Eb/N0 is %.1f dB.", ebN0))
	}
	s.checkCode(result, r)
	if r.Detail {
		result.Tables = append(result.Tables, bitTable(posterior, bits, risks, slices.Concat(tempered...)))
		result.Figures = append(result.Figures, riskFigure(risks), s.symbolFigure())
	}
	loss.Comparison{Estimates: estimates, XLabel: "bit, from 0", YLabel: "decoded value"}.Report(result, r)
}

// doubt is the chance of error above which a bit is counted as doubtful.
const doubt = 0.01

func opening(message string) string {
	const shown = 64
	if len(message) > shown {
		return "The message begins " + message[:shown] + "."
	}
	return "The message is " + message + "."
}

// checkCode compares the code with independent bits, sent over the best channel for
// them. A wrong code still gives a message, and often small chances of error.
func (s *system) checkCode(result *ondo.Result, r ondo.Request) {
	coded := s.channel.offset(s.count, s.squares) + s.logMean(r.Context, r.Threads, transfer.SumProduct, s.channel.gain())
	if r.Context.Err() != nil {
		return
	}
	odds := coded - s.logUncoded()
	result.Estimate["log_odds_against_uncoded"] = odds
	// Learning the channel gains a few nats even from noise.
	if odds < 3 {
		result.Trusted = result.Trusted && !slices.Contains(r.Learnt, noiseVarName) && !slices.Contains(r.Learnt, flipName)
		result.Warnings = append(result.Warnings, "The symbols fit this code and channel hardly better than independent bits, so the message may be nonsense. "+
			"Check --polynomials, their order, the symbols' sign, where frames start and any noise that you gave; or the noise is too great, or the frame too short, to tell.")
	}
}

// logUncoded is the greatest log-likelihood of independent bits, judged on a sample.
func (s *system) logUncoded() float64 {
	if s.hard && s.channel.flips {
		return -s.count * math.Ln2
	}
	learnt := ondo.Settings{amplitudeName: ondo.Auto(), noiseVarName: ondo.Auto()}
	levels := slices.Concat(s.frames...)
	c, stride := s.fitted(learnt, s.magnitudes), 1+len(levels)/2000
	for range 50 {
		var correlation, magnitudes float64
		for i := 0; i < len(levels); i += stride {
			correlation, magnitudes = correlation+levels[i]*math.Tanh(c.gain()*levels[i]), magnitudes+math.Abs(levels[i])
		}
		if magnitudes > 0 {
			c = s.fitted(learnt, s.magnitudes*correlation/magnitudes)
		}
	}
	total, gain := c.offset(s.count, s.squares), c.gain()
	for _, y := range levels {
		x := math.Abs(gain * y)
		total += x + math.Log((1+math.Exp(-2*x))/2)
	}
	return total
}

func bitTable(frames [][]float64, bits, risks, ones []float64) ondo.Table {
	var numbers, positions []float64
	for i, frame := range frames {
		for position := range frame {
			numbers, positions = append(numbers, float64(i+1)), append(positions, float64(position+1))
		}
	}
	return ondo.Table{Name: "bits", Columns: []ondo.Column{
		{Name: "frame", Numbers: numbers}, {Name: "position", Numbers: positions}, {Name: "bit", Numbers: bits},
		{Name: "probability_of_error", Numbers: risks}, {Name: "probability_of_1", Numbers: ones},
	}}
}

func riskFigure(risks []float64) ondo.Figure {
	const points, floor = 1000, 1e-12
	line, each := ondo.Layer{Mark: ondo.Line}, (len(risks)+points-1)/points
	for stretch := range slices.Chunk(risks, each) {
		line.X, line.Y = append(line.X, float64(len(line.X)*each)), append(line.Y, max(floor, slices.Max(stretch)))
	}
	caption := "Errors come in bursts, where another path through the trellis fits almost as well."
	if each > 1 {
		caption += fmt.Sprintf(" Each point is the worst of %d bits.", each)
	}
	return ondo.Figure{
		Name: "reliability", Title: "Which bits to doubt", Caption: caption, Layers: []ondo.Layer{line},
		X: ondo.Axis{Label: "bit, from 0"}, Y: ondo.Axis{Label: "chance of error", Log: true, Min: floor, Max: 1},
	}
}

// symbolFigure sets the symbols beside what the channel predicts.
func (s *system) symbolFigure() ondo.Figure {
	const bins = 61
	reach := 3 * math.Sqrt(s.squares/s.count)
	step := 2 * reach / (bins - 1)
	seen := ondo.Layer{Mark: ondo.Bars, Label: "received", Group: ondo.Neutral, X: make([]float64, bins), Y: make([]float64, bins)}
	for _, y := range slices.Concat(s.frames...) {
		if y != 0 && math.Abs(y) <= reach {
			seen.Y[int((y+reach)/step+0.5)] += 1 / s.count
		}
	}
	predicted := ondo.Layer{Mark: ondo.Line, Label: "the channel", X: seen.X}
	below := func(y float64) float64 {
		scale := s.channel.noise * math.Sqrt2
		return (math.Erf((y-s.channel.amplitude)/scale) + math.Erf((y+s.channel.amplitude)/scale)) / 4
	}
	for i := range bins {
		seen.X[i] = float64(i)*step - reach
		predicted.Y = append(predicted.Y, below(seen.X[i]+step/2)-below(seen.X[i]-step/2))
	}
	figure := ondo.Figure{
		Name: "symbols", Title: "The received symbols", Caption: "A 0 is sent as a positive level, and a 1 as a negative one.",
		X: ondo.Axis{Label: "level"}, Y: ondo.Axis{Label: "share of symbols"}, Layers: []ondo.Layer{seen},
	}
	if !s.channel.flips {
		figure.Layers = append(figure.Layers, predicted)
	}
	return figure
}
