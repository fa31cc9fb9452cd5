// The interactive report: a timeline, a flame graph and tables in one file.
#include "output/exports/common.hpp"
#include "output/html/page.hpp"
#include "output/html/report_data.hpp"

namespace prof {
namespace {

constexpr std::string_view report_body =
#include "report.html.inc"
    ;
constexpr std::string_view report_styles =
#include "report.css.inc"
    ;
constexpr std::string_view sums_script =
#include "report_sums.js.inc"
    ;
constexpr std::string_view tables_script =
#include "report_tables.js.inc"
    ;
constexpr std::string_view tracks_script =
#include "report_tracks.js.inc"
    ;
constexpr std::string_view timeline_script =
#include "report_timeline.js.inc"
    ;
constexpr std::string_view report_script =
#include "report.js.inc"
    ;

} // namespace

void write_html(const Profile &profile, MetricId metric, std::ostream &out) {
    write_html_page(
        {.title = export_title(profile) + " - prof",
         .styles = report_styles,
         .body = report_body,
         .data = html_report_data(profile, metric),
         .scripts = {sums_script, tables_script, tracks_script, timeline_script, report_script}},
        out);
}

} // namespace prof
