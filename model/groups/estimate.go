package groups

// Estimate is the model's part of a result. Items are keyed by name.
type Estimate struct {
	// Labels gives each item's group, from 1. Groups of links go from the largest down, and those of games from
	// the most successful.
	Labels map[string]int `json:"labels"`
	// Probabilities gives each item's probability of each group, up to 500,000 numbers.
	Probabilities map[string][]float64 `json:"probabilities,omitempty"`
	Items         int                  `json:"items"`
	// Sizes are the groups' expected ones, and Names theirs if evidence about items gives them.
	Sizes []float64 `json:"sizes"`
	Names []string  `json:"names,omitempty"`
	// GroupsRange bounds the number of groups, where searches stand in for its posterior.
	GroupsRange []int `json:"groups_range,omitempty"`
	// ExpectedAccuracy is the share of labels expected to be right.
	ExpectedAccuracy float64 `json:"expected_accuracy"`
	// Between holds an item's links to each group, or its chance of beating an item of each.
	Between [][]float64 `json:"between"`
	// Signal is the strength with which the least distinct groups differ, over the detectability threshold.
	// Both are nil if there is one group.
	Signal           *float64 `json:"signal,omitempty"`
	ThresholdApplies *bool    `json:"threshold_applies,omitempty"`
	// DegreeCorrection, for links, is the probability that degrees are corrected for.
	DegreeCorrection *float64 `json:"degree_correction,omitempty"`
	// Direction, where that of links is weighed, is the probability that the groups set it. If they do, Sends holds
	// the share of the one-way links between two groups that run from the first.
	Direction *float64    `json:"direction,omitempty"`
	Sends     [][]float64 `json:"sends,omitempty"`
	// Structure, for games, is [InGroups] or [InRanking]. In a ranking, the fields above are those of the best groups.
	Structure string `json:"structure,omitempty"`
	// Home is set if the order of the two sides can mean something.
	Home *Home `json:"home,omitempty"`
	// Beats, for games among up to 200 items, is the probability that one beats another on neutral ground.
	Beats map[string]map[string]float64 `json:"beats,omitempty"`
	// Cycle and Ranking are set for games at temperature 1, if there is a free energy.
	Cycle   *Cycle   `json:"cycle,omitempty"`
	Ranking *Ranking `json:"ranking,omitempty"`
}

// Cycle says whether some groups beat each other in a cycle, which is Supported above a Probability of 0.9.
type Cycle struct {
	Probability float64 `json:"probability"`
	Supported   bool    `json:"supported"`
}

// Ranking weighs a plain ranking of the items against the groups.
type Ranking struct {
	FreeEnergy  float64 `json:"free_energy"`
	Probability float64 `json:"probability"`
	// Spread is the standard deviation of the strengths among the items.
	Spread float64 `json:"spread"`
	// Standings go from the strongest item down.
	Standings []Standing `json:"standings"`
}

// Standing is one item of a ranking.
type Standing struct {
	Item string `json:"item"`
	// Strength is the log odds of a win against a loss, when meeting an item of average strength.
	Strength float64 `json:"strength"`
	SD       float64 `json:"sd"`
	// Places bound the item's true place with probability 0.9, and Strongest is the probability that it is 1.
	Places    [2]int  `json:"places"`
	Strongest float64 `json:"strongest"`
	Won       int     `json:"won"`
	Drawn     int     `json:"drawn"`
	Lost      int     `json:"lost"`
}

// Home is what the side named first gains in the log odds of a win against a loss. Advantage and SD allow for the
// Probability that there is any.
type Home struct {
	Probability float64 `json:"probability"`
	Advantage   float64 `json:"advantage"`
	SD          float64 `json:"sd"`
}

// These bound the probabilities, and the items with forecasts, in an Estimate, to keep its JSON to a few MB.
const mostListed, mostListedForecast = 500_000, 200
