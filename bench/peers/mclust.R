# usage: Rscript mclust.R DATA.csv LARGEST
args <- commandArgs(TRUE)
rows <- as.matrix(read.csv(args[1]))
suppressMessages(library(mclust))
set.seed(1)
took <- system.time(bic <- mclustBIC(rows, G = seq_len(as.integer(args[2])), modelNames = "VVV", verbose = FALSE))
cat(sprintf('{"cpu": %f, "best": %d}\n', took[[1]] + took[[2]], which.max(bic[, 1])))
