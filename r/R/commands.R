# The commands. Their further arguments are the program's flags.

fit <- function(model, data = NULL, ...) {
  if (inherits(model, c("formula", "bform"))) return(fit_formula(model, data, ...))
  call_program("fit", model, operands(data), list(...))
}

fit_formula <- function(formula, data, ...) {
  if (!requireNamespace("brms", quietly = TRUE)) fail("a formula needs the package brms, to write its Stan program")
  arguments <- list(...)
  of_brms <- names(arguments) %in% c("family", "prior", "data2", "stanvars", "knots", "drop_unused_levels")
  model <- c(list(formula, data = data), arguments[of_brms])
  standata <- do.call(brms::make_standata, model)
  call_program("fit", do.call(brms::make_stancode, model), operands(standata), arguments[!of_brms])
}

scan <- function(model, data = NULL, ..., over) {
  if (!missing(over)) return(call_program("scan", model, operands(data), list(over = over, ...)))
  call <- sys.call()
  if (identical(call[[1]], quote(ondo::scan)) || any(c("model", "data") %in% names(call))) {
    fail("a scan needs its axes, as in `over = list(alpha = c(0.5, 1, 2))`")
  }
  call[[1]] <- masked("scan", base::scan)
  eval(call, parent.frame())
}

predict <- function(object, ...) {
  if (is.character(object) && !is.object(object)) return(predict_result(object, ...))
  pass_on(masked("predict", stats::predict), match.call(), object, parent.frame())
}

# `data` and `newdata` are one argument, by the names that this package and stats give it.
predict_result <- function(object, newdata = data, ..., data = NULL) {
  call_program("predict", NULL, c(operands(result_of(object), "fit"), operands(newdata, "newdata")), list(...))
}

simulate <- function(object, ...) {
  if (missing(object)) return(simulate_model(...))
  if (is.character(object)) return(simulate_model(object, ...))
  pass_on(masked("simulate", stats::simulate), match.call(), object, parent.frame())
}

simulate_model <- function(model, data = NULL, ...) {
  call_program("simulate", model, operands(data), list(...), read_simulation)
}

compare <- function(...) {
  results <- list(...)
  written <- vapply(as.list(substitute(list(...)))[-1], function(e) if (is.name(e)) as.character(e) else "", "")
  if (length(results) == 1 && is.list(results[[1]]) && !is.object(results[[1]])) {
    results <- results[[1]]
    written <- character(length(results))
  }
  labels <- names(results) %||% written
  labels <- ifelse(nzchar(labels), labels, ifelse(nzchar(written), written, paste0("fit", seq_along(results))))
  inputs <- Map(function(x, name) operands(result_of(x), name), results, folder_names(labels))
  call_program("compare", NULL, do.call(c, unname(inputs)) %||% list())
}

# A result is known by its folder's name, which must be its own on any file system.
folder_names <- function(labels) {
  labels <- gsub("[/\\\\:*?\"<>|]|^[.]|[. ]$", "_", labels)
  clash <- duplicated(tolower(c("out", "stderr", "request.json", labels)))[-(1:3)]
  ifelse(clash, paste0(labels, "_", seq_along(labels)), labels)
}

check <- function(draws, ...) call_program("check", NULL, operands(draws_table(draws), "draws"), list(...))

ondo_help <- function(command = "fit", model = NULL) {
  call_program(command, model, read = function(reply, out) structure(reply$summary, class = "ondo_text"), help = TRUE)
}
