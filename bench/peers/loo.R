# usage: Rscript loo.R DOUBLES.bin DRAWS ROWS
args <- commandArgs(TRUE)
shape <- as.integer(args[2:3])
log_lik <- matrix(readBin(args[1], "double", prod(shape)), shape[1], byrow = TRUE)
invisible(loadNamespace("loo"))
took <- system.time(result <- loo::loo(log_lik, r_eff = rep(1, shape[2]), cores = 1))
cat(sprintf('{"cpu": %f, "elpd": %.10f}\n', took[[1]] + took[[2]], result$estimates["elpd_loo", "Estimate"]))
