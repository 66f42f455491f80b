// Package hmc is Hamiltonian Monte Carlo under replica exchange.
package hmc
