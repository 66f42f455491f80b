# usage: Rscript structts.R SERIES.csv
# Fits and smooths a local level. StructTS's fit of order 2 goes wrong on long series.
y <- ts(read.csv(commandArgs(TRUE)[1])$value)
took <- system.time({
  fit <- suppressWarnings(StructTS(y, "level"))
  tsSmooth(fit)
})
cat(sprintf('{"cpu": %f, "noise_var": %g, "step_var": %g}\n', took[[1]] + took[[2]], fit$coef[["epsilon"]], fit$coef[["level"]]))
