test_that("a fit has the exact free energy and posterior", {
  expect_near(counted$free_energy$value, exact_free_energy(1), 0.1)
  expect_near(unlist(summary(counted)["rate", c("mean", "sd")]), c(22, sqrt(22)) / 9, 0.05)
  expect_equal(mean(counted$draws[, , "rate"]), counted$parameters$rate$mean)
  expect_output(print(counted), "Free energy")
  expect_null(counted$free)
})

test_that("a Stan program may be text or a file", {
  stan <- "data { int N; array[N] int y; } parameters { real<lower=0> rate; }
    model { rate ~ exponential(1); y ~ poisson(rate); }"
  path <- tempfile(fileext = ".stan")
  writeLines(stan, path)
  for (model in c(stan, path)) expect_near(quietly(fit(model, counts))$free_energy$value, exact_free_energy(1), 0.1)
})

test_that("a brms formula runs in one call", {
  skip_if_not_installed("brms")
  result <- quietly(fit(dist ~ speed, cars, family = gaussian(), seed = 2))
  expect_near(result$parameters[["b[1]"]]$mean, coef(lm(dist ~ speed, cars))[[2]], 0.1)
})

test_that("a scan and a comparison have the exact free energies", {
  scanned <- quietly(scan(poisson, counts, over = list(b = c(1, 4))))
  expect_near(scanned$cells$free_energy$value, exact_free_energy(c(1, 4)), 0.15)
  out <- quietly(fit(poisson, counts, b = 4))
  compared <- quietly(compare(out, "a/b" = counted))
  expect_near(compared$results$log_bayes_factor$value[2], exact_free_energy(1) - exact_free_energy(4), 0.15)
  expect_identical(compared$best_by_evidence, "a_b")
})

test_that("a saved result predicts the exact density", {
  path <- tempfile()
  saveRDS(counted, path)
  prediction <- quietly(stats::predict(readRDS(path), newdata = data.frame(y = 2:3)))
  expect_near(prediction$log_density, dnbinom(2:3, 22, 0.9, log = TRUE), 0.03)
  expect_identical(quietly(predict(counted, data = data.frame(y = 2:3)))$log_density, prediction$log_density)
})

test_that("simulated data fit, and carry their truth", {
  data <- simulate("mixture", components = 2, rows = 60, seed = 3)
  expect_identical(nrow(data), 60L)
  expect_equal(sum(attr(data, "truth")$parameters$weights), 1)
  expect_length(simulate(poisson, counts)$y, 8)
  sequences <- simulate("alignment", rows = 30)
  expect_s3_class(quietly(fit("alignment", sequences))$tables[[1]], "data.frame")
})

test_that("check agrees with loo and posterior, whatever the form of the draws", {
  log_lik <- loo::example_loglik_array()
  expect_near(quietly(check(log_lik))$elpd_loo$value, quietly(suppressWarnings(loo::loo(log_lik)))$estimates[1], 0.05)
  draws <- posterior::as_draws(counted)
  for (form in list(draws, coda::as.mcmc.list(counted), counted$draws)) {
    expect_near(quietly(check(form))$parameters$rate$rhat, posterior::rhat(counted$draws[, , "rate"]), 1e-6)
  }
})

test_that("help comes from the program", {
  expect_match(ondo_help(), "mixture")
  expect_match(ondo_help("fit", "mixture"), "prior_scale")
  expect_match(ondo_help("predict"), "forecast")
})
