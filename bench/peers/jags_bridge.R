# usage: Rscript jags_bridge.R DATA.json pima.bug
args <- commandArgs(TRUE)
suppressMessages({library(rjags); library(bridgesampling)})
load.module("glm", quiet = TRUE)
data <- jsonlite::fromJSON(args[1])
log_density <- function(b, data) {
  odds <- drop(data$X %*% b)
  sum(data$y * odds - log1p(exp(odds)), dnorm(b, 0, 10, log = TRUE))
}
set.seed(1)
took <- system.time({
  seeds <- lapply(1:4, function(chain) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = chain))
  model <- jags.model(args[2], data, seeds, n.chains = 4, n.adapt = 100, quiet = TRUE)
  update(model, 100, progress.bar = "none")
  draws <- coda.samples(model, "b", 1000, progress.bar = "none")
  far <- setNames(rep(Inf, data$P), varnames(draws))
  bridge <- bridge_sampler(draws, log_posterior = log_density, data = data, lb = -far, ub = far, silent = TRUE)
})
cat(sprintf('{"cpu": %f, "free_energy": %f, "se": %f}\n', took[[1]] + took[[2]], -bridge$logml, error_measures(bridge)$cv))
