package structural

import (
	"math"

	"github.com/ondo-bayes/ondo/internal/numerics"
)

// Slope says what the level's slope does between changes.
type Slope int

// The slopes.
const (
	NoSlope Slope = iota
	FixedSlope
	WanderingSlope
)

// A form may have so many seasons and lags, and a column so many changes of variance. More of those are a
// variance that wanders.
const mostSeasons, mostLags, mostRescalings = 3, 4, 8

// Season is a sum of sine waves. The zero value is none.
type Season struct {
	// Period is in steps.
	Period    float64 `json:"period"`
	Harmonics int     `json:"harmonics"`
	// Evolves is true if the waves' coefficients are random walks.
	Evolves bool `json:"evolves,omitempty"`
	// LogPrior is that of the period.
	LogPrior float64 `json:"-"`
}

// Form lists the parts of one column's model.
type Form struct {
	Power        float64 `json:"power"`
	LevelWanders bool    `json:"level_wanders,omitempty"`
	Slope        Slope   `json:"slope,omitempty"`
	// Damped adds a slope that wanders and dies away, to one that does not wander.
	Damped bool `json:"damped,omitempty"`
	// Lags is the order of an autoregression. From 2 on it can be a cycle.
	Lags    int                 `json:"lags,omitempty"`
	Seasons [mostSeasons]Season `json:"seasons"`
	// Tails, unless 0, is the degrees of freedom of Student's t for the errors of prediction.
	Tails float64 `json:"tails,omitempty"`
	// VarianceWanders makes the size of all disturbances follow that of the recent errors (Harvey 2013, chapter 4).
	VarianceWanders bool `json:"variance_wanders,omitempty"`
	// Conjugate, unless 0, numbers a family that gives the evidence of a form with no parts.
	Conjugate int `json:"conjugate,omitempty"`
}

// logPrior gives a half to nothing's wandering between changes, and otherwise makes each part as likely as not, and
// each further lag, or doubling of the usual harmonics, half as likely. Heavy tails and a wandering variance get a
// quarter each.
func (f *Form) logPrior(c *column) float64 {
	// Were the parts independent, these would be the chances of one choice of them, and of a static one.
	const each, static = 1.0 / 20, 2.0 / 20
	chance := 0.5 * each / (1 - static) / float64(int(1)<<f.Lags)
	if f.static() == *f {
		chance = 0.5 * []float64{NoSlope: 2.0 / 3, FixedSlope: 1.0 / 3}[f.Slope]
	}
	// The conjugate families take half of what is a fixed level and nothing more.
	if f.Conjugate > 0 {
		return math.Log(chance / 4 / float64(len(c.conjugates)))
	}
	if c.conjugates != nil && f.static() == *f && f.Slope == NoSlope && f.seasons() == 0 {
		chance /= 2
	}
	chance *= 0.75 * 0.75 / float64(len(c.coded))
	if f.Tails > 0 {
		chance /= 3 * float64(len(tails))
	}
	if f.VarianceWanders {
		chance /= 3
	}
	log := math.Log(chance / 2)
	for _, s := range f.Seasons {
		if s.Period > 0 {
			log += s.LogPrior - math.Ln2 - math.Log(max(1, float64(s.Harmonics)/usualHarmonics))
		}
	}
	return log
}

// tails are the degrees of freedom that are tried, down to Cauchy's.
var tails = []float64{6, 2.5, 1}

// static is the form with nothing that could stand for a change.
func (f Form) static() Form {
	f.LevelWanders, f.Damped, f.Lags, f.Slope = false, false, 0, min(f.Slope, FixedSlope)
	return f
}

// The places of the hyperparameters. Each is a logarithm of a standard deviation, in a [Transform]'s units, unless
// it says otherwise.
const (
	noiseAt = iota
	levelAt
	slopeAt
	dampedAt
	// dampingAt is the logit of the share of the damped slope that is left after a step.
	dampingAt
	// adaptionAt is the logit of the weight that a wandering variance gives the latest error.
	adaptionAt
	// shockAt is the autoregression's innovation. Its partial autocorrelations follow, by Fisher's transform.
	shockAt
	lagsAt
	// Each season has its first harmonic's size, the power of the frequency by which the others fall, and the share
	// of their size by which they move in a period.
	seasonsAt = lagsAt + mostLags
	perSeason = 3
	// Each change of variance has a ratio of standard deviations.
	ratiosAt    = seasonsAt + perSeason*mostSeasons
	hyperPlaces = ratiosAt + mostRescalings
)

// Hypers has a place for every hyperparameter, so that one form can start from another's.
type Hypers [hyperPlaces]float64

// priorMeans and priorSDs are the hyperparameters' normal priors. Each spans a factor of some hundreds, about a
// part that is plain to see beside the noise over some tens of rows.
var priorMeans, priorSDs = func() (means, sds Hypers) {
	set := func(at int, mean, sd float64) { means[at], sds[at] = mean, sd }
	set(noiseAt, -1, 2)
	set(levelAt, -1, 1.5)
	set(slopeAt, -3.5, 1.5)
	set(dampedAt, -1, 1.5)
	set(dampingAt, 1.5, 1)
	set(adaptionAt, -2.5, 1)
	set(shockAt, -0.5, 1.5)
	set(lagsAt, 0.5, 1)
	for lag := 1; lag < mostLags; lag++ {
		set(lagsAt+lag, 0, 0.6)
	}
	for at := seasonsAt; at < ratiosAt; at += perSeason {
		set(at, 0, 1.5)
		set(at+1, 1, 0.7)
		set(at+2, -2.3, 1)
	}
	for at := ratiosAt; at < hyperPlaces; at++ {
		set(at, 0, 1)
	}
	return means, sds
}()

// places lists the hyperparameters that a form uses, with so many changes of variance.
func (f *Form) places(rescalings int) []int {
	var places []int
	add := func(used bool, at ...int) {
		if used {
			places = append(places, at...)
		}
	}
	add(true, noiseAt)
	add(f.LevelWanders, levelAt)
	add(f.Slope == WanderingSlope, slopeAt)
	add(f.Damped, dampedAt, dampingAt)
	add(f.VarianceWanders, adaptionAt)
	add(f.Lags > 0, numerics.Range(shockAt, 1+f.Lags)...)
	for i, s := range f.Seasons {
		at := seasonsAt + perSeason*i
		add(s.Period > 0, at)
		add(s.Harmonics > 1, at+1)
		add(s.Evolves, at+2)
	}
	return append(places, numerics.Range(ratiosAt, rescalings)...)
}

func (h *Hypers) logPrior(places []int) (log float64) {
	for _, at := range places {
		z := (h[at] - priorMeans[at]) / priorSDs[at]
		log -= z*z/2 + math.Log(priorSDs[at]) + log2Pi/2
	}
	return log
}

// variance is the square of the standard deviation at a place.
func (h *Hypers) variance(at int) float64 { return math.Exp(2 * h[at]) }

var log2Pi = math.Log(2 * math.Pi)
