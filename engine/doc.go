// Package engine holds, in its folders, the ways to sample or solve a system. None of
// them knows a model. The tests here put them all to the same systems.
package engine
