package trace

// Runs is the number of runs.
func (t *Trace) Runs() int { return len(t.runs) }

// Kept gives one run's draws in order of time, with their log-likelihoods.
func (t *Trace) Kept(run int) (draws [][]float64, logLiks []float64) {
	for _, e := range t.runs[run] {
		draws, logLiks = append(draws, e.draw), append(logLiks, e.logLik)
	}
	return draws, logLiks
}
