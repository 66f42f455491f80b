# Writes the values that reference_test.go expects: Rscript reference.R > reference.json
library(posterior)
chains <- function(count, length, phi, shift, grain) {
  state <- 1
  sapply(seq_len(count), function(chain) {
    x <- 0
    draws <- sapply(seq_len(length), function(t) {
      state <<- (state * 48271) %% 2147483647
      x <<- phi * x + (state / 2147483647 - 0.5)
    }) + shift * chain
    if (grain > 0) floor(draws / grain) else draws
  })
}
cases <- read.table(header = TRUE, text = "
  name        count length phi   shift grain
  independent 4     200    0     0     0
  odd         3     101    0.5   0     0
  single      1     333    0.8   0     0
  antithetic  4     100    -0.9  0     0
  ties        4     151    0.7   0     0.25
  slow        2     1500   0.998 0     0
  apart       4     700    0.3   0.5   0
  short       4     9      0     0     0")
cases$want <- do.call(rbind, lapply(seq_len(nrow(cases)), function(i) {
  x <- do.call(chains, cases[i, -1])
  q <- quantile(x, c(0.05, 0.5, 0.95), names = FALSE)
  data.frame(mean = mean(x), sd = sd(x), q05 = q[1], median = q[2], q95 = q[3], rhat = rhat(x),
             ess_bulk = ess_bulk(x), ess_tail = ess_tail(x), ess = ess_mean(x), mcse = mcse_mean(x))
}))
jsonlite::stream_out(cases, digits = I(12), verbose = FALSE)
