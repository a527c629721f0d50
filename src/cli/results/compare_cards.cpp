// `compare` without --by or --run: cards against each other.
#include <fmt/core.h>

#include <functional>
#include <iostream>
#include <sstream>

#include "cli/results/compare_views.h"
#include "cli/results/option_values.h"
#include "cli/terminal/text.h"
#include "record/engine_names.h"
#include "record/identity.h"
#include "results/ranking/comparison.h"
#include "results/report/board_sheet.h"
#include "results/report/markdown.h"
#include "support/error.h"

namespace cnnbench {
namespace {

// A comparison that does not gives each series a line in place of a table.
bool fits_the_screen(std::string_view text) { return std::ranges::count(text, '\n') <= 45; }

struct NamedCards {
  std::vector<CardQuery> scored;
  std::vector<std::string> unscored;
};

// A name that is no card at all is refused, since it is probably mistyped. A card without a score is not.
NamedCards look_up_cards(std::span<const std::string> names, std::span<const Hardware> known,
                         const ResultList& selected, const Selection& selection) {
  std::vector<Hardware> scored;
  for (const ResultList& runs : group_by_tags(selected, [](const Tags& tags) { return &tags; })) {
    if (std::ranges::any_of(runs, &Result::counts)) scored.push_back(runs.front()->card());
  }
  NamedCards cards;
  for (const std::string& name : names) {
    try {
      CardQuery query = find_cards({&name, 1}, known, selection).front();
      if (std::ranges::any_of(scored, [&](const Hardware& card) { return query.matches(card); })) {
        cards.scored.push_back(std::move(query));
        continue;
      }
    } catch (const Error&) {
      if (names.size() == 1 || !is_in_the_catalogue(name)) throw;
    }
    cards.unscored.push_back(name);
  }
  return cards;
}

// Someone who has just scored their card looks for it among the others.
const Result* unplaced_run(const ResultList& results, const ResultList& latest,
                           std::span<const Board> boards) {
  const auto newest = std::find_if(latest.rbegin(), latest.rend(), [](const Result* run) {
    return run->counts() && run->series().engine != engine_name::cpu;
  });
  if (newest == latest.rend()) return nullptr;
  const Hardware& card = (*newest)->card();
  const bool is_placed = std::any_of(results.begin(), results.end(), [&](const Result* run) {
    const auto is_its_series = [&](const Board& board) { return board.series == run->series(); };
    return run->counts() && run->card().name->model == card.name->model && run->card().key() == card.key() &&
           std::any_of(boards.begin(), boards.end(), is_its_series);
  });
  return is_placed ? nullptr : *newest;
}

void note_latest_runs(const ResultList& latest) {
  if (latest.empty())
    print_note("No run from this machine matches, so these are all the results. `cnnbench run` adds one.");
  for (const Result* run : latest) {
    if (run->status() == Status::ok) continue;
    print_note(fmt::format("This machine's latest run of {} is marked {}. `cnnbench show {}` says why.",
                           run->series().title(), status_name(run->status()), run->short_id()));
  }
}

// Keeps the series that this machine has run. If it has an overall score, its rivals' may be in another
// precision.
void keep_your_rivals(std::vector<Board>& boards) {
  const bool has_overall = std::ranges::any_of(find_overall_scores(boards),
                                               [](const Overall& each) { return each.row().is_yours; });
  std::erase_if(boards, [&](const Board& board) {
    const Series& series = board.series;
    return std::ranges::none_of(board.rows, &Row::is_yours) &&
           !(has_overall && basket_index(series.workload, series.engine, series.batch));
  });
}

void write_summary_alone(const Summary& summary, const CompareOptions& options) {
  if (summary.baseline() == nullptr) refuse_empty_summary(summary);
  if (const auto format = options.sheet_format()) return write_summary(std::cout, *format, summary);
  options.format == "markdown" ? write_summary_markdown(std::cout, summary)
                               : print_summary(std::cout, summary, false);
}

// Removes the boards that pass the test, unless all do. Returns how many went.
template <class Test>
std::size_t set_aside(std::vector<Board>& boards, Test test) {
  return std::ranges::all_of(boards, test) ? 0 : std::erase_if(boards, test);
}

// One card's score in a series says nothing of how it compares with the others. Returns a line that says so.
std::string set_aside_unshared_series(std::vector<Board>& boards, std::span<const CardQuery> cards) {
  const std::size_t count = cards.size() < 2 ? 0 : set_aside(boards, [&](const Board& board) {
    const auto has = [&](const CardQuery& card) {
      return std::ranges::any_of(board.rows, [&](const Row& row) { return card.matches(row.card()); });
    };
    const bool sets_yours_beside_it =
        std::ranges::any_of(board.rows, &Row::is_yours) && !std::ranges::all_of(board.rows, &Row::is_yours);
    return std::ranges::count_if(cards, has) < 2 && !sets_yours_beside_it;
  });
  return count == 0
             ? ""
             : fmt::format("{} more series {} only one of these cards.", count, count == 1 ? "has" : "have");
}

void print_comparison(std::vector<Board> boards, const Summary& summary, BoardView view,
                      bool shows_everything) {
  std::string unshared = shows_everything ? "" : set_aside_unshared_series(boards, view.cards);
  const bool sums_up =
      summary.baseline() != nullptr &&
      (summary.basis.overall || (summary.ranked() > 1 && (boards.size() > 1 || !unshared.empty())));
  const bool is_about_some_cards = !view.cards.empty() || view.is_standing;
  std::ostringstream tables, ending;
  if (sums_up) {
    ending << '\n';
    print_summary(ending, summary, view.cards.empty());
    // The summary says how these cards would get a score.
    view.unplaced = nullptr;
    view.unscored = {};
  } else if (is_about_some_cards && boards.size() == 1) {
    print_conclusion(ending, summary);
  }
  print_boards(tables, boards, view);
  if (!unshared.empty()) tables << wrapped(unshared + " --all shows every series.");

  const std::string whole = tables.str() + ending.str();
  const bool has_no_rivals = view.cards.size() > 1 && summary.ranked() == 1 && !sums_up;
  if (has_no_rivals && !shows_everything && !fits_the_screen(whole)) {
    print_summary(std::cout, summary, false);
    std::cout << '\n'
              << wrapped(
                     "No series ranks two of these cards, so they cannot be compared yet. --all shows each "
                     "card's scores.");
    return;
  }
  if (shows_everything || !sums_up || !is_about_some_cards || view.cards.size() == 1 ||
      fits_the_screen(whole)) {
    std::cout << whole;
    return;
  }
  const std::string everything = "--all shows every series in full, with each driver and verdict.";
  const auto in_lines = [&] {
    std::ostringstream lines;
    print_series_lines(lines, boards, summary);
    return lines.str() + wrapped(joined({unshared, everything}, " "), 2) + ending.str();
  };
  if (summary.basis.overall || !fits_the_screen(in_lines())) {
    const auto is_in_the_summary = [&](const Board& board) {
      return std::ranges::any_of(summary.cards, [&](const CardSummary& card) {
        return std::ranges::any_of(card.rows,
                                   [&](const Row* row) { return row->tags().series == board.series; });
      });
    };
    if (set_aside(boards, std::not_fn(is_in_the_summary)) > 0)
      unshared = "These are the series that the summary rests on.";
  }
  std::cout << (fits_the_screen(in_lines()) ? in_lines() : wrapped(everything) + ending.str());
}

}  // namespace

void compare_cards(const Store& store, const CompareOptions& options) {
  const Selection& selection = options.selection;
  // Markdown is for others to read.
  Results loaded(options.format == "markdown" ? Results::Audience::others : Results::Audience::owner);
  ResultList results = load_period(store, selection, loaded);
  // Names are looked up before the filter, so that a card which lacks a series is not called unknown.
  const std::vector<Hardware> known = distinct_cards(results);
  const BoardRules rules{measure_from_option(options.per),
                         prices_from_options(options.prices, known, selection), this_host()};
  selection.narrow(results);
  std::vector<std::string> names = options.cards;
  if (!options.baseline.empty()) names.insert(names.begin(), options.baseline);
  const auto [cards, unscored] = look_up_cards(names, known, results, selection);
  if (!names.empty() && cards.empty())
    throw Error("Those cards have no score in the series asked for. `cnnbench list` shows every result.");
  for (const std::string& name : unscored)
    print_note(fmt::format("{} has no score in the series asked for.", name));

  std::vector<Board> all = build_comparison(results, rules);
  if (all.empty()) throw Error(explain_no_results(store, selection));
  const ResultList latest = latest_runs_of(results, rules.this_host);
  BoardView view{.unscored = unscored};
  if (!options.cards.empty()) view.cards = cards;
  // A script that names its cards gets those rows and no others. The summary points into `all`, so that
  // stays.
  std::vector<Board> boards = view.cards.empty() ? all : boards_of_cards(all, cards, !options.sheet_format());
  if (cards.empty()) {
    view.is_standing = compare_with_yours(boards);
    if (view.is_standing) keep_your_rivals(all);
    note_latest_runs(latest);
  }
  const Summary summary =
      summarize_cards(all, {view.cards, cards.empty() ? nullptr : &cards.front(), unscored});
  if (options.summary) return write_summary_alone(summary, options);

  if (!view.cards.empty()) view.unplaced = unplaced_run(results, latest, boards);
  if (!cards.empty()) compare_with_card(boards, cards.front());
  if (const auto format = options.sheet_format()) return write_comparison(std::cout, *format, boards);
  // A series in which no row has a price, or a power reading, would only bury the others.
  const auto has_no_figure = [](const Board& board) {
    return std::ranges::none_of(board.rows, [](const Row& row) { return row.figure.has_value(); });
  };
  set_aside(boards, has_no_figure);
  if (options.format == "markdown") {
    write_comparison_markdown(std::cout, boards, nullptr);
    if (boards.size() > 1 && summary.ranked() > 1) write_summary_markdown(std::cout, summary);
    return;
  }
  if (rules.measure == Measure::watt && !options.all && std::ranges::all_of(boards, has_no_figure)) {
    std::cout << wrapped(
        "None of these results has a power reading, so none can be ranked per watt. `cnnbench score` "
        "measures a "
        "card's, and --all shows these results.");
    return;
  }
  print_comparison(std::move(boards), summary, view,
                   options.all || selection.filter.is_set() || !selection.batches.empty());
}

}  // namespace cnnbench
