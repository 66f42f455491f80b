# Writes the Pima diabetes data of R's MASS as JSON for pima.bug.
women <- rbind(MASS::Pima.tr, MASS::Pima.te)
X <- unname(cbind(1, scale(women[c("npreg", "glu", "bmi", "ped")])))
cat(jsonlite::toJSON(list(N = nrow(X), P = ncol(X), X = X, y = as.integer(women$type == "Yes")), auto_unbox = TRUE, digits = 6))
