\name{fit}
\alias{ondo}
\alias{fit}
\alias{scan}
\alias{simulate}
\alias{predict}
\alias{compare}
\alias{check}
\alias{ondo_help}
\title{The Commands of ondo}
\description{
\code{fit} fits one posterior, \code{scan} a grid of them, and \code{predict} applies a fit to new rows.
\code{simulate} draws data from a model, \code{compare} ranks results for the same data, and \code{check} gives the
criteria and diagnostics of another sampler's draws. \code{ondo_help} lists the models, or a model's arguments.
}
\usage{
fit(model, data = NULL, ...)
scan(model, data = NULL, ..., over)
predict(object, ...)
simulate(object, ...)
compare(...)
check(draws, ...)
ondo_help(command = "fit", model = NULL)
}
\arguments{
\item{model}{A built-in model's name, or the path or text of a BUGS or Stan program. For \code{fit}, also a
  \pkg{brms} formula; the arguments \code{family}, \code{prior}, \code{data2}, \code{stanvars}, \code{knots} and
  \code{drop_unused_levels} then go to \pkg{brms}. Parameters and data keep the names of its Stan program.}
\item{data}{A data frame, matrix, vector, time series, named list or path, or an unnamed list of several.}
\item{\dots}{The program's flags, with \code{_} for \code{-}, as \code{ondo_help} lists them. A flag that takes
  \code{NAME=VALUE} is a named list. For \code{predict} and \code{simulate}, data may come first. For \code{compare},
  results or their folders, or one list of them.}
\item{over}{The axes of a scan, as a named list of values.}
\item{object}{For \code{predict}, a result or its folder. For \code{simulate}, a model.}
\item{draws}{A matrix or array of log-likelihoods, a data frame, a \code{draws} or \code{mcmc.list} object, or paths.}
\item{command}{The name of one of these commands.}
}
\details{
Any other call of \code{scan}, \code{predict} or \code{simulate} goes on to the function that it masks.

Times are read on the clock of their own zone, and come back as that clock's reading in UTC. The seed is the argument
\code{seed}; R's random numbers are neither used nor changed.

Progress shows in an interactive session, or as \code{options(ondo.progress)} says. An interrupt gives the partial
result, and a second one ends the call.

Errors have the class \code{ondo_error}, and warnings \code{ondo_warning}. Each has a field \code{code}, and that code
after \code{ondo_} as a class. A result that is not to be trusted warns with \code{ondo_untrusted}.
}
\value{
An \link{ondo_result}. \code{simulate} gives the data, with the true values in the attribute \code{"truth"}.
}
\examples{
result <- fit("mixture", faithful, components = 2, threads = 1)
result$free_energy$value
predict(result, data.frame(eruptions = 4.5, waiting = 82))$labels
}
