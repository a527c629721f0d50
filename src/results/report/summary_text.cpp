#include "results/report/summary_text.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "record/strings.h"
#include "results/report/board_text.h"

namespace cnnbench {
namespace {

std::span<const CardSummary> ranked_cards(const Summary& summary) {
  return std::span(summary.cards).first(summary.ranked());
}

std::string name_in_a_sentence(const CardSummary& card) {
  return (card.is_yours ? "your " : "the ") + short_label(card.card);
}

std::string capitalised(std::string text) {
  if (!text.empty()) text.front() = static_cast<char>(std::toupper(text.front()));
  return text;
}

std::string basis_note(const Summary& summary) {
  constexpr std::size_t most_named = 4;
  const auto& [overall, series] = summary.basis;
  if (overall) {
    return fmt::format(
        "The overall score is the geometric mean of images/s over eight fixed runs on {} revision {}, in {}.",
        basket_engine, overall->revision,
        overall->precision.empty() ? "each card's usual precision" : overall->precision);
  }
  const bool is_alone = summary.ranked() == 1;
  if (series.size() == 1) {
    return fmt::format("{} one series, {}.",
                       is_alone ? "Only the baseline is ranked, on" : "Every ratio rests on",
                       series.front().title());
  }
  std::vector<std::string> titles, engines;
  for (const Series& each : series) {
    titles.push_back(each.title());
    add_distinct(engines, each.engine);
  }
  return fmt::format(
      "{} {} series{}.",
      is_alone ? "Only the baseline is ranked, on" : "Every ratio is the geometric mean over the same",
      series.size(),
      series.size() <= most_named ? ": " + joined(titles, "; ") : labelled(", of", joined(engines, ", ")));
}

bool has_a_checked_score(const CardSummary& card) { return std::ranges::any_of(card.rows, &Row::is_checked); }

bool are_all_unchecked(const Summary& summary) {
  return std::ranges::none_of(ranked_cards(summary), &CardSummary::is_checked);
}

}  // namespace

std::string summary_title(const Summary& summary) {
  const std::array measures{summary.basis.overall ? "overall score" : "speed", "images per joule",
                            "score for the price"};
  return fmt::format("Summary: {}, relative to {}", measures.at(static_cast<std::size_t>(summary.measure)),
                     name_in_a_sentence(*summary.baseline()));
}

std::vector<std::string> summary_notes(const Summary& summary) {
  std::vector<std::string> notes{basis_note(summary)};
  if (summary.ranked() > 1 && !summary.basis.overall && summary.basis.series.front().waits_for_the_host())
    notes.emplace_back(
        "It is all that these cards share. It waits for the host on a fast card, and so understates one.");
  if (are_all_unchecked(summary)) {
    notes.emplace_back(std::ranges::any_of(ranked_cards(summary), has_a_checked_score)
                           ? "Some of these scores are unchecked."
                           : "These scores are unchecked.");
  }
  notes = {joined(notes, " ")};
  const std::optional<Price>& price = summary.baseline()->rows.front()->price;
  if (summary.measure == Measure::price && price->is_launch) notes.emplace_back(launch_price_note);
  return notes;
}

std::string summary_conclusion(const Summary& summary) {
  const std::span<const CardSummary> cards = ranked_cards(summary);
  if (cards.size() < 2) return {};
  constexpr std::array best{"the fastest", "the most efficient", "the best buy"};
  const std::string_view praise = best.at(static_cast<std::size_t>(summary.measure));
  const auto against = [](const CardSummary& card, const CardSummary& other) {
    return ratio_text(*card.ratio / *other.ratio);
  };
  const CardSummary &first = cards[0], &second = cards[1],
                    &rival = first.is_baseline ? second : *summary.baseline();
  std::string text =
      *first.ratio / *second.ratio < 1 + smallest_gap
          ? fmt::format("{} and {} lead, within {:.0f}% of each other.", name_in_a_sentence(first),
                        name_in_a_sentence(second), 100 * smallest_gap)
          : fmt::format("{} is {}, at {} {}.", name_in_a_sentence(first), praise, against(first, rival),
                        name_in_a_sentence(rival));
  const auto yours = summary.baseline()->is_yours ? std::ranges::find_if(cards, &CardSummary::is_baseline)
                                                  : std::ranges::find_if(cards, &CardSummary::is_yours);
  if (yours == cards.end()) return capitalised(text);
  const auto twin = std::ranges::find_if(
      cards, [&](const CardSummary& card) { return !card.is_yours && card.card.key() == yours->card.key(); });
  if (twin != cards.end()) {
    const std::string own =
        fmt::format("Yours is {} the other {}.", against(*yours, *twin), short_label(twin->card));
    return cards.size() == 2 ? own : capitalised(text) + " " + own;
  }
  if (cards.size() > 2 && yours != cards.begin())
    text += fmt::format(" Yours is {} of {}.", ordinal(static_cast<std::size_t>(yours - cards.begin()) + 1),
                        cards.size());
  return capitalised(text);
}

std::string range_text(const CardSummary& card) {
  if (card.rows.size() < 2 || card.is_baseline) return {};
  return fmt::format("{} to {}", ratio_text(card.ratio_low), ratio_text(card.ratio_high));
}

std::string overall_text(const CardSummary& card) {
  return card.overall ? score_text(card.overall->score.overall) + " " + card.overall->precision() : "";
}

std::string energy_text(const Summary& summary, const CardSummary& card) {
  const auto figure = summary.measure == Measure::watt ? card.images_per_joule() : std::nullopt;
  return figure ? score_text(*figure) : "";
}

std::string own_remarks(const Summary& summary, const CardSummary& card) {
  if (!card.ratio) return {};
  const std::optional<Price>& price = card.rows.front()->price;
  return joined(
      {summary.measure == Measure::price ? "price " + amount_text(*price) : "", joined(card.remarks, " · "),
       card.is_checked() || are_all_unchecked(summary) ? "" : "unchecked"},
      " · ");
}

std::vector<UnrankedCards> explain_unranked_cards(const Summary& summary) {
  constexpr std::size_t most_named = 6;
  std::map<std::pair<std::string, std::vector<std::string>>, std::vector<std::string>> names;
  for (const CardSummary& card : summary.left_out)
    names[{joined(card.remarks, " "), card.commands}].push_back("this machine's " + short_label(card.card));
  for (const CardSummary& card : std::span(summary.cards).subspan(summary.ranked()))
    names[{joined(card.remarks, " "), card.commands}].push_back((card.is_yours ? "this machine's " : "") +
                                                                short_label(card.card));
  std::vector<UnrankedCards> groups;
  for (auto& [reason, cards] : names) {
    const auto& [remarks, commands] = reason;
    const bool are_several = cards.size() > 1;
    if (cards.size() > most_named) {
      cards[most_named - 1] = fmt::format("and {} more", cards.size() - most_named + 1);
      cards.resize(most_named);
    }
    const std::string why =
        are_several ? replaced(replaced(replaced(remarks, "It has ", "They have "), "It is ", "They are "),
                               "Its ", "Their ")
                    : remarks;
    groups.push_back({fmt::format("Not ranked: {}. {}{}", joined(cards, ", "), why,
                                  commands.empty() ? "" : " To get a score:"),
                      commands});
  }
  return groups;
}

}  // namespace cnnbench
