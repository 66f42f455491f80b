package cli

import "github.com/ondo-bayes/ondo/model/trend"

func init() { models = append(models, offer(trend.Definition(), seriesFormat())) }
