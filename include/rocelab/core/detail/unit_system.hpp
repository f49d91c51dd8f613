#pragma once

#include <boost/units/base_units/information/bit.hpp>
#include <boost/units/base_units/si/meter.hpp>
#include <boost/units/base_units/si/second.hpp>
#include <boost/units/make_system.hpp>
#include <boost/units/quantity.hpp>
#include <boost/units/systems/information/byte.hpp>

namespace rocelab::inline v1::detail {

// One system, so that Bits / Rate is a Time. Boost's SI quantities convert to it implicitly.
using UnitSystem =
    boost::units::make_system<boost::units::si::meter_base_unit, boost::units::si::second_base_unit,
                              boost::units::information::bit_base_unit>::type;

template <class Dimension>
using QuantityOf = boost::units::quantity<boost::units::unit<Dimension, UnitSystem>>;

using BitQuantity = QuantityOf<boost::units::information_dimension>;
using ByteQuantity = boost::units::quantity<boost::units::information::hu::byte::info>;

}
