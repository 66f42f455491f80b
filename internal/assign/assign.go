// Package assign solves the assignment problem by the Hungarian method.
package assign

import "math"

// Solver holds scratch space. Its zero value is ready to use.
type Solver struct {
	floats []float64
	ints   []int
}

// Best sets column[row] so that no two rows share a column and the sum of the
// chosen scores is greatest. scores is a row-major square matrix of finite
// numbers, with len(column) rows.
func (s *Solver) Best(column []int, scores []float64) {
	n := len(column)
	if cap(s.floats) < 3*(n+1) {
		s.floats, s.ints = make([]float64, 3*(n+1)), make([]int, 3*(n+1))
	}
	clear(s.floats)
	clear(s.ints)
	// Rows and columns count from 1; column 0 holds the row being placed.
	rowPrice, columnPrice, slack := s.floats[:n+1], s.floats[n+1:2*n+2], s.floats[2*n+2:3*n+3]
	owner, previous, seen := s.ints[:n+1], s.ints[n+1:2*n+2], s.ints[2*n+2:3*n+3]
	for row := 1; row <= n; row++ {
		for j := range slack {
			slack[j] = math.Inf(1)
		}
		at := 0
		for owner[0] = row; owner[at] != 0; {
			seen[at] = row
			from, next := owner[at], 0
			for j := 1; j <= n; j++ {
				if seen[j] == row {
					continue
				}
				if cost := -scores[(from-1)*n+j-1] - rowPrice[from] - columnPrice[j]; !(cost >= slack[j]) {
					slack[j], previous[j] = cost, at
				}
				if next == 0 || slack[j] < slack[next] {
					next = j
				}
			}
			step := slack[next]
			for j := range slack {
				if seen[j] == row {
					rowPrice[owner[j]] += step
					columnPrice[j] -= step
				} else {
					slack[j] -= step
				}
			}
			at = next
		}
		for ; at != 0; at = previous[at] {
			owner[at] = owner[previous[at]]
		}
	}
	for j := 1; j <= n; j++ {
		column[owner[j]-1] = j - 1
	}
}
