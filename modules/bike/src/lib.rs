//! BIKE, from liboqs.

pqiot_module_glue::liboqs_module!(KEM {
    "BIKE-L1" => bike_l1,
    "BIKE-L3" => bike_l3,
    "BIKE-L5" => bike_l5,
});
