# Writes the values that reference_test.go expects: Rscript reference.R > reference.json
library(loo)
case <- function(chains, length, phi, efficiency) {
  state <- 1
  x <- 0
  location <- sapply(seq_len(chains * length), function(t) {
    state <<- (state * 48271) %% 2147483647
    x <<- phi * x + 0.1 * qlogis(state / 2147483647)
  })
  ll <- outer(location, (0:10)^2 / 12 - 1, function(m, y) -(y - m)^2 / 2)
  # From version 2.9, loo's relative_eff is this.
  r_eff <- apply(exp(ll), 2, function(p) posterior::ess_mean(matrix(p, length)) / length(p))
  if (efficiency > 0) r_eff[] <- efficiency
  l <- suppressWarnings(loo(ll, r_eff = r_eff))
  w <- suppressWarnings(waic(ll))
  estimate <- function(fit, name) list(value = fit$estimates[name, 1], se = fit$estimates[name, 2])
  want <- list(chains = chains, length = length, phi = phi, efficiency = efficiency,
               elpd_loo = estimate(l, "elpd_loo"), p_loo = estimate(l, "p_loo"),
               elpd_waic = estimate(w, "elpd_waic"), p_waic = estimate(w, "p_waic"), k = l$diagnostics$pareto_k)
  cat(jsonlite::toJSON(want, auto_unbox = TRUE, digits = I(12)), "\n", sep = "")
}
case(4, 250, 0, 1)
case(4, 1000, 0.8, 0)
case(3, 133, 0.5, 0)
case(1, 25, 0, 1)
case(2, 2500, 0.9, 0.05)
