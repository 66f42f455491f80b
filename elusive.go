package ondo

// Elusive is a [System] with no named phases, whose transitions the usual search for a
// peak of the specific heat would misjudge.
type Elusive interface {
	// Sharpness is how many times a peak must stand above the specific heat a factor of
	// two away in temperature.
	Sharpness() float64
	// Qualify amends the verdict of that search, and its words.
	Qualify(*Phase)
}

// Sharpness is that of an [Elusive] system, and otherwise zero.
func Sharpness(s System) float64 {
	if elusive, ok := s.(Elusive); ok {
		return elusive.Sharpness()
	}
	return 0
}
