#include "compare/distributions.hpp"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace prof::compare {

using DoublesOnly = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

double normal_quantile(double tail) {
    return quantile(complement(boost::math::normal_distribution<double, DoublesOnly>(), tail));
}

double student_quantile(double tail, double degrees_of_freedom) {
    return quantile(complement(
        boost::math::students_t_distribution<double, DoublesOnly>(degrees_of_freedom), tail));
}

} // namespace prof::compare
