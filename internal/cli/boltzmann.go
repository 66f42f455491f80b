package cli

import "github.com/ondo-bayes/ondo/model/boltzmann"

func init() { models = append(models, offer(boltzmann.Definition(), matrixFormat())) }
