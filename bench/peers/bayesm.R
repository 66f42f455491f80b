# usage: Rscript bayesm.R DATA.csv COMPONENTS SWEEPS
args <- commandArgs(TRUE)
rows <- as.matrix(read.csv(args[1]))
sweeps <- as.integer(args[3])
invisible(loadNamespace("bayesm"))
set.seed(1)
# Keeping few draws spares it the cost of storing every row's label.
settings <- list(R = sweeps, keep = sweeps %/% 10, nprint = 0)
took <- system.time(capture.output(fitted <- bayesm::rnmixGibbs(list(y = rows), list(ncomp = as.integer(args[2])), settings)))
cat(sprintf('{"cpu": %f}\n', took[[1]] + took[[2]]))
