# A Wi-Fi node for Emberwatch: an ESP32 with particle, CO, temperature and humidity sensors. See docs/esphome.md.
#
# Each sensor's name is a standard label, which becomes a level of its topic, so the gateway needs no `map`.

substitutions:
  node_name: hall

esphome:
  name: ${node_name}

esp32:
  board: esp32dev
  framework:
    type: esp-idf

logger:
  level: INFO

wifi:
  ssid: !secret wifi_ssid
  password: !secret wifi_password
  power_save_mode: none

mqtt:
  broker: !secret mqtt_broker
  username: !secret mqtt_username
  password: !secret mqtt_password
  topic_prefix: ${node_name}
  discovery: false
  log_topic: null

i2c:
  sda: GPIO21
  scl: GPIO22

uart:
  rx_pin: GPIO16
  baud_rate: 9600

ads1115:
  - address: 0x48

sensor:
  # Without an update_interval, the fan runs continuously and every frame is published.
  - platform: pmsx003
    type: PMSX003
    pm_2_5_std:
      name: pm2_5_ugm3
      retain: false
      filters:
        - throttle: 1s

  - platform: sht4x
    update_interval: 2s
    temperature:
      name: temperature_c
      retain: false
    humidity:
      name: humidity_pct
      retain: false

  # Take the scale from the CO module's data sheet. The result is not clamped: 0 V gives -125 ppm, which is a fault.
  - platform: ads1115
    name: co_ppm
    retain: false
    multiplexer: A0_GND
    gain: 4.096
    update_interval: 2s
    unit_of_measurement: ppm
    device_class: carbon_monoxide
    accuracy_decimals: 1
    filters:
      - calibrate_linear:
          - 0.4 -> 0
          - 2.0 -> 500
