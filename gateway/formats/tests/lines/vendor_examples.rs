//! The output formats of the sensor vendors' example sketches, with synthetic values.

use emberwatch_formats::NodeMap;

use crate::support::{assert_parses, assert_parses_with_map};

#[test]
fn generic_formats_are_parsed() {
    assert_parses(&[
        ("pm25:12.40,co:0.31,temp:21.75", "temperature_c=21.75 co_ppm=0.31 pm2_5_ugm3=12.4"),
        ("12.40 0.31 21.75", "[3 bare columns]"),
        ("pm25 co temp\n12.40 0.31 21.75", "temperature_c=21.75 co_ppm=0.31 pm2_5_ugm3=12.4"),
        // Until a row follows, this header is indistinguishable from two failed sensors.
        ("co: temp:\n0.31 21.75", "temperature_c=error co_ppm=error temperature_c=21.75 co_ppm=0.31"),
        ("ms,pm25,tvoc,temp_c\n61000,12.4,85,21.75", "temperature_c=21.75 tvoc_ppb=85 pm2_5_ugm3=12.4"),
        (r#"{"pm25":12.4,"pm10":15.1,"temperature":21.7}"#, "temperature_c=21.7 pm2_5_ugm3=12.4 pm10_ugm3=15.1"),
    ]);
}

#[test]
fn nicla_examples_are_parsed() {
    assert_parses(&[
        (
            "acceleration: XYZ values - X: 12   Y: -40   Z: 4090\n\r\ngyroscope: XYZ values - X: 0   Y: 1   Z: -1\n\r\n\
             temperature: 27.310\r\ngas: 18250.000\r\n\
             rotation: Quaternion values - X: 0.010   Y: 0.002   Z: 0.700   W: 0.714   Accuracy: 3.142\n",
            "temperature_c=27.31 gas_resistance_ohm=18250",
        ),
        (
            "BSEC output values - iaq: 52   iaq_s: 48   b_voc_eq: 0.61   co2_eq: 540   accuracy: 1   comp_t: 22.40   \
             comp_h: 41.20   comp_g: 18250\n",
            "temperature_c=22.4 humidity_pct=41.2 tvoc_ppb=610 eco2_ppm=540 gas_resistance_ohm=18250",
        ),
        (
            "timestamp: 0123456   temp: 27.31   pressure: 1003.20   hum: 33.10   gas: 18250.00   gas_index: 3",
            "temperature_c=27.31 humidity_pct=33.1 pressure_hpa=1003.2 gas_resistance_ohm=18250",
        ),
        ("Data value: 27.310", "[Data value]"),
        ("1003.20 hPa", "pressure_hpa=1003.2"),
    ]);
}

#[test]
fn sensirion_examples_are_parsed() {
    assert_parses(&[
        (
            "PM  1.0: 4.10\nPM  2.5: 4.62\nPM  4.0: 4.80\nPM 10.0: 4.85\nNC  0.5: 27.90\nNC  1.0: 32.40\n\
             NC  2.5: 32.70\nNC  4.0: 32.75\nNC 10.0: 32.76\nTypical particle size: 0.52\n",
            "pm1_0_ugm3=4.1 pm2_5_ugm3=4.62 pm10_ugm3=4.85 nc0_5_cm3=27.9 nc1_0_cm3=32.4 nc2_5_cm3=32.7",
        ),
        ("27.90 4.50 0.30 0.05 0.01", "[5 bare columns]"),
        (
            "dataReadyFlag: 1\nmc1p0: 4\tmc2p5: 5\tmc4p0: 6\tmc10p0: 7\tnc0p5: 28\tnc1p0: 32\tnc2p5: 33\tnc4p0: 34\t\
             nc10p0: 35\ttypicalParticleSize: 520",
            "pm1_0_ugm3=4 pm2_5_ugm3=5 pm10_ugm3=7 nc0_5_cm3=28 nc1_0_cm3=32 nc2_5_cm3=33",
        ),
        (
            "Ethanol raw signal: 18400\nH2 raw signal: 13300\ntVOC  Concentration: 85ppb\nCO2eq Concentration: 455ppm",
            "ethanol_raw=18400 h2_raw=13300 tvoc_ppb=85 eco2_ppm=455",
        ),
    ]);
}

#[test]
fn adafruit_and_sparkfun_examples_are_parsed() {
    assert_parses(&[
        (
            "BME680 test\nTemperature = 22.41 *C\nPressure = 1003.20 hPa\nHumidity = 41.20 %\nGas = 118.25 KOhms\n\
             Approx. Altitude = 84.01 m\n",
            "temperature_c=22.41 pressure_hpa=1003.2 humidity_pct=41.2 gas_resistance_ohm=118250",
        ),
        (
            "Adafruit BMP388 / BMP390 test\nTemperature = 22.41 *C\nPressure = 1003.20 hPa\nApprox. Altitude = 84.01 m",
            "temperature_c=22.41 pressure_hpa=1003.2",
        ),
        (
            "SGP30 test\nFound SGP30 serial #0123ABC\nTVOC 85 ppb\teCO2 455 ppm\nRaw H2 13300 \tRaw Ethanol 18400",
            "tvoc_ppb=85 eco2_ppm=455 h2_raw=13300 ethanol_raw=18400",
        ),
        ("TVOC 85\teCO2 455", "tvoc_ppb=85 eco2_ppm=455"),
        ("****Baseline values: eCO2: 0x8973 & TVOC: 0x8AAE", ""),
        ("Temp *C = 22.41\t\tHum. % = 41.20", "temperature_c=22.41 humidity_pct=41.2"),
        (
            "Humidity: 41.20%  Temperature: 22.40°C 72.32°F  Heat index: 21.80°C 71.24°F",
            "temperature_c=22.4 humidity_pct=41.2",
        ),
        ("CO2: 455 ppm\tTVOC: 85 ppb", "tvoc_ppb=85 co2_ppm=455"),
        (
            r#"{"pm01":8,"pm02":12,"pm10":14,"rco2":640,"atmp":21.7,"rhum":44,"tvocIndex":110,"tvocRaw":31000}"#,
            "temperature_c=21.7 humidity_pct=44 pm1_0_ugm3=8 pm2_5_ugm3=12 pm10_ugm3=14 voc_index=110 co2_ppm=640 \
             [tvocRaw]",
        ),
    ]);
}

#[test]
fn node_map_resolves_ambiguous_examples() {
    let names = [("CO2", "eco2_ppm"), ("Data value", "temperature_c")];
    let map = NodeMap::from_labels(&["nc0_5_cm3", "ignore", "ignore", "ignore", "ignore"], &names).unwrap();
    assert_parses_with_map(
        &map,
        &[
            ("CO2: 455 ppm\tTVOC: 85 ppb", "tvoc_ppb=85 eco2_ppm=455"),
            ("Data value: 27.310", "temperature_c=27.31"),
            ("27.90 4.50 0.30 0.05 0.01", "nc0_5_cm3=27.9"),
        ],
    );
}

#[test]
fn esphome_particle_log_and_state_log_are_read() {
    assert_parses(&[
        (
            "[D][pmsx003:175]: Got PM1.0 Concentration: 4 µg/m^3, PM2.5 Concentration 7 µg/m^3, \
             PM10.0 Concentration: 9 µg/m^3",
            "pm1_0_ugm3=4 pm2_5_ugm3=7 pm10_ugm3=9",
        ),
        ("[D][sensor:125]: 'PM 2.5' >> 6 µg/m³", "pm2_5_ugm3=6"),
        ("[10:00:00.120][S][sensor]: 'Temperature' >> 71.6 °F", "temperature_c=22"),
        ("[D][sensor:125]: 'CPU Temperature' >> 71 °C", "[CPU Temperature]"),
        ("co:1, retry 5", "co_ppm=1"),
    ]);
}

#[test]
fn sensor_community_values_are_labelled_by_their_type() {
    assert_parses(&[
        (
            r#"{"sensordatavalues":[{"value_type":"SDS_P1","value":"9.10"},{"value_type":"SDS_P2","value":"5.20"}]}"#,
            "pm2_5_ugm3=5.2 pm10_ugm3=9.1",
        ),
        (
            r#"{"sensordatavalues":[{"value":"3","value_type":"SPS30_P2"},{"value":"7","value_type":"samples"}]}"#,
            "pm2_5_ugm3=3 [samples]",
        ),
        (r#"{"sensordatavalues":[{"value_type":"BME280_pressure","value":"100613"}]}"#, "pressure_hpa=1006.13"),
    ]);
}
