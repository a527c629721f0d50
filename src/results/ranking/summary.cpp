#include "results/ranking/summary.h"

#include <cmath>
#include <tuple>

#include "record/strings.h"

namespace cnnbench {
namespace {

const Contestant* choose_baseline(std::span<const Contestant> cards, const Basis& basis,
                                  std::span<const CardQuery> named) {
  const auto merit = [&](const Contestant& card) {
    const std::vector<const Row*> rows = basis.rows_of(card);
    const auto name =
        std::ranges::find_if(named, [&](const CardQuery& query) { return query.matches(card.card()); });
    const bool is_own = !rows.empty() && !rows.front()->tags().published;
    // Of several cards in this machine, the one that ran last, as in the tables.
    const std::string_view date = card.is_yours() && !rows.empty() ? rows.front()->newest().date() : "";
    return std::tuple(!rows.empty(), named.end() - name, named.empty() && card.is_yours(), -card.card().gpus,
                      card.is_yours(), date, !named.empty() && is_own, card.rows.size());
  };
  const auto best = std::ranges::max_element(cards, {}, merit);
  return best == cards.end() || basis.rows_of(*best).empty() ? nullptr : &*best;
}

void add_ratios(CardSummary& summary, const std::vector<const Row*>& baseline) {
  double log_sum = 0;
  for (std::size_t i = 0; i < baseline.size(); ++i) {
    const Row &row = *summary.rows[i], &theirs = *baseline[i];
    const double ratio = *row.figure / *theirs.figure;
    log_sum += std::log(ratio);
    summary.ratio_low = std::min(summary.ratio_low.value_or(ratio), ratio);
    summary.ratio_high = std::max(summary.ratio_high.value_or(ratio), ratio);
    if (row.is_off_stock()) add_distinct(summary.remarks, row.set_apart);
    const auto batch = row.typical->tags->batch, their_batch = theirs.typical->tags->batch;
    if (batch && their_batch && batch != their_batch) add_distinct(summary.remarks, "batches differ");
  }
  // Rounding must not take the mean out of its range.
  summary.ratio = std::clamp(std::exp(log_sum / static_cast<double>(baseline.size())), *summary.ratio_low,
                             *summary.ratio_high);
}

void explain_no_ratio(CardSummary& summary, const std::map<Series, const Row*>& rows, const Basis& basis) {
  if (basis.overall) {
    if (summary.overall)
      return add_distinct(summary.remarks,
                          (*std::ranges::find_if_not(summary.overall->rows, &Row::can_rank))->why_no_rank());
    summary.remarks.emplace_back("It has no overall score that compares with these.");
    summary.commands.push_back(basis.overall->command());
    return;
  }
  std::vector<const Series*> missing;
  for (const Series& series : basis.series) {
    const auto found = rows.find(series);
    found == rows.end() ? missing.push_back(&series)
                        : add_distinct(summary.remarks, found->second->why_no_rank());
  }
  if (basis.series.empty() && !rows.empty())
    add_distinct(summary.remarks, rows.begin()->second->why_no_rank());
  if (missing.empty()) return;
  summary.remarks.emplace_back(missing.size() < basis.series.size()
                                   ? "It has no score in some of these series."
                               : missing.size() > 1 ? "It has no score in these series."
                                                    : "It has no score in this series.");
  for (const Series* series : missing) {
    const bool is_in_the_basket =
        basket_index(series->workload, series->engine, series->batch) && missing.size() >= basket.size();
    const std::string command =
        is_in_the_basket ? OverallClass{0, series->precision}.command() : series->run_command();
    if (!command.empty()) add_distinct(summary.commands, command);
  }
  // Any one shared series is enough to compare on, so the longer ways are named only if there is no command.
  if (!summary.commands.empty()) return;
  for (const Series* series : missing) add_distinct(summary.remarks, series->how_to_score());
}

}  // namespace

bool CardSummary::is_checked() const { return std::ranges::all_of(rows, &Row::is_checked); }

std::optional<double> CardSummary::images_per_joule() const { return mean_images_per_joule(rows); }

const CardSummary* Summary::baseline() const {
  const auto found = std::ranges::find_if(cards, &CardSummary::is_baseline);
  return found == cards.end() ? nullptr : &*found;
}

std::size_t Summary::ranked() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(cards, [](const CardSummary& card) { return card.ratio.has_value(); }));
}

Summary summarize_cards(std::span<const Board> boards, const SummaryQuestion& question) {
  const std::span<const CardQuery> named = question.cards.empty() && question.baseline != nullptr
                                               ? std::span(question.baseline, 1)
                                               : question.cards;
  const std::vector<Contestant> cards = contestants_in(boards, question.cards);
  if (cards.empty()) return {};
  Summary summary{cards.front().row().measure, choose_basis(cards, named)};
  const Basis& basis = summary.basis;
  const std::optional<OverallClass> overall_class = commonest_class(cards, named);
  const Contestant* baseline = choose_baseline(cards, basis, named);

  for (const Contestant& card : cards) {
    CardSummary each{.card = card.card(), .rows = basis.rows_of(card), .is_baseline = &card == baseline};
    if (const Overall* score = overall_class ? card.overall_in(*overall_class) : nullptr)
      each.overall = *score;
    each.rows.empty() ? explain_no_ratio(each, card.rows, basis) : add_ratios(each, basis.rows_of(*baseline));
    const bool has_figure = each.ratio || each.overall;
    each.is_yours = card.is_yours() && has_figure;
    // A model that would only be listed twice, once without a figure, is listed once.
    const bool has_twin = !has_figure && std::ranges::any_of(cards, [&](const Contestant& other) {
      return other.is_yours() != card.is_yours() && other.card().name->model == card.card().name->model &&
             other.card().key() == card.card().key() && (card.is_yours() || !basis.rows_of(other).empty());
    });
    const bool is_asked_for = question.cards.empty() || std::ranges::any_of(named, [&](auto& query) {
                                return query.matches(card.card());
                              });
    if (has_figure || (is_asked_for && !has_twin)) {
      summary.cards.push_back(std::move(each));
    } else if (card.is_yours() && card.row().tags().series.engine != engine_name::cpu) {
      summary.left_out.push_back(std::move(each));
    }
  }
  for (const std::string& name : question.unscored)
    explain_no_ratio(summary.cards.emplace_back(CardSummary{CardIdentifier().identify({.card = name})}), {},
                     basis);
  const auto order = [](const CardSummary& card) {
    return std::pair(card.ratio, card.overall ? card.overall->score.overall : 0);
  };
  std::stable_sort(summary.cards.begin(), summary.cards.end(),
                   [&](auto& a, auto& b) { return order(a) > order(b); });
  return summary;
}

}  // namespace cnnbench
